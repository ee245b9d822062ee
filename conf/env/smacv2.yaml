name: smacv2
sort_enemies: false  # by type and position, as in RODE
timeout: 300  # seconds that the real game may take to answer
