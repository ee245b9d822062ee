name: lbf
players: null  # from the map's name unless given
foods: null
size: 10
sight: 2
max_player_level: 3
force_coop: false
episode_limit: 50
step_penalty: 0.002
