"""CD3T that dawdles for as long as a file exists, so that a short run can meet a time limit."""

import time
from pathlib import Path

from cd3t.algorithms.cd3t import CD3T


class Held(CD3T):
    def before_round(self, progress):
        super().before_round(progress)
        if Path("hold").exists():
            time.sleep(3)
