"""A real SLURM of one node on the loopback address, started and stopped here.

It needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
"""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from cd3t.analysis.runs import load_runs
from cd3t.cli import CONF
from cd3t.training.folder import RunFolder
from cd3t.training.run import train
from tests.support.runs import SMOKE, command, configure

pytestmark = pytest.mark.slurm
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.sock,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SchedulerParameters=sched_interval=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def output(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True).stdout.strip()


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, output("squeue", "--states=all")
        time.sleep(0.5)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(monkeypatch):
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        folder, host = Path(name), socket.gethostname().split(".")[0]
        folder.chmod(0o755)
        text = CONFIGURATION.format(host=host, folder=folder, ports=(free_port(), free_port()))
        (folder / "slurm.conf").write_text(text)
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        for part in ("state", "spool"):
            (folder / part).mkdir()

        def start(*arguments):
            running.callback(running.enter_context(subprocess.Popen(arguments)).terminate)

        subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        start(
            "munged", "-F", "-f", *(f"--{key}={folder}/munge.{end}" for key, end in files.items())
        )
        wait_until((folder / "munge.sock").exists, 20)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D")
        wait_until(lambda: output("sinfo", "-h", "-p", "usual", "-o", "%t") == "idle", 60)
        yield
        output("scancel", "--user=root")
        wait_until(lambda: not output("squeue", "-h"), 60)


def test_a_sweep_survives_a_requeue_preemption_and_a_time_limit(slurm, tmp_path):
    settings = (*SMOKE, "steps=6000", "cluster_at=500", "test.interval=1000", "engine=builtin")
    settings += ("algo._target_=tests.cluster.held.Held", "device=cpu")
    expected = [train(configure(*settings, f"seed={n}"), tmp_path / str(n)) for n in range(2)]

    def launches():
        jobs = map(RunFolder, sorted(tmp_path.glob("multirun/s/*seed=*")))
        return [job.read_document("launches").get("launches", []) for job in jobs]

    def both_launched(times):
        return lambda: [len(each) >= times for each in launches()] == [True, True]

    (tmp_path / "hold").touch()
    limits = ("hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=50")
    arguments = command("train", "-m", "launcher=slurm", *limits, *settings, "name=s", "seed=0,1")
    environment = {**os.environ, "PYTHONPATH": str(CONF.parent)}
    with (
        subprocess.Popen(arguments, cwd=tmp_path, env=environment) as submitter,
        ExitStack() as end,
    ):
        end.callback(submitter.kill)
        wait_until(both_launched(1))
        output("scontrol", "requeue", ",".join(output("squeue", "-h", "-r", "-o", "%i").split()))
        wait_until(both_launched(2))
        output("sbatch", "-p", "urgent", "-c", "4", "-o", os.devnull, "--wrap", "true")
        wait_until(both_launched(3))
        wait_until(both_launched(4))  # the time limit
        (tmp_path / "hold").unlink()
        assert submitter.wait(300) == 0

    for history in launches():
        steps = [launch["from_step"] for launch in history]
        assert steps == sorted(set(steps))  # each stop saved what had been done
    logs = [path.read_text() for path in tmp_path.glob("multirun/s/.submitit/*/*log.out")]
    assert ["this job is timed-out" in log for log in logs] == [True, True]
    found = [run.summary["weights_sha256"] for run in load_runs(tmp_path / "multirun")]
    assert found == [summary["weights_sha256"] for summary in expected]
