name: smac
sort_enemies: false  # by type and position, as in RODE
scenario: null  # a YAML file that replaces the map's battle; simulator only
timeout: 300  # seconds that the real game may take to answer
