# SMAC's 23 maps, from its map files (oxwhirl/smac, MIT licence). docs/environments.md gives the
# format, which users' own scenarios share.

3m:
  terrain: band
  episode_limit: 60
  allies: [{at: [9, 16], units: {marine: 3}}]
  enemies: [{at: [23, 16], units: {marine: 3}}]
  attack_move: [[9, 16]]

8m:
  terrain: band
  episode_limit: 120
  allies: [{at: [9, 16], units: {marine: 8}}]
  enemies: [{at: [23, 16], units: {marine: 8}}]
  attack_move: [[9, 16]]

25m:
  terrain: band
  episode_limit: 150
  allies: [{at: [9, 16], units: {marine: 25}}]
  enemies: [{at: [23, 16], units: {marine: 25}}]
  attack_move: [[9, 16]]

5m_vs_6m:
  terrain: band
  episode_limit: 70
  allies: [{at: [9, 16], units: {marine: 5}}]
  enemies: [{at: [23, 16], units: {marine: 6}}]
  attack_move: [[9, 16]]

8m_vs_9m:
  terrain: band
  episode_limit: 120
  allies: [{at: [9, 16], units: {marine: 8}}]
  enemies: [{at: [23, 16], units: {marine: 9}}]
  attack_move: [[9, 16]]

10m_vs_11m:
  terrain: band
  episode_limit: 150
  allies: [{at: [9, 16], units: {marine: 10}}]
  enemies: [{at: [23, 16], units: {marine: 11}}]
  attack_move: [[9, 16]]

27m_vs_30m:
  terrain: band
  episode_limit: 180
  allies: [{at: [9, 16], units: {marine: 27}}]
  enemies: [{at: [23, 16], units: {marine: 30}}]
  attack_move: [[9, 16]]

MMM:
  terrain: band
  episode_limit: 150
  allies: [{at: [9, 16], units: {marine: 7, marauder: 2, medivac: 1}}]
  enemies: [{at: [23, 16], units: {marine: 7, marauder: 2, medivac: 1}}]
  attack_move: [[9, 16]]

MMM2:
  terrain: band
  episode_limit: 180
  allies: [{at: [9, 16], units: {marine: 7, marauder: 2, medivac: 1}}]
  enemies: [{at: [23, 16], units: {marine: 8, marauder: 3, medivac: 1}}]
  attack_move: [[9, 16]]

2s3z:
  terrain: band
  episode_limit: 120
  allies: [{at: [9, 16], units: {stalker: 2, zealot: 3}}]
  enemies: [{at: [23, 16], units: {stalker: 2, zealot: 3}}]
  attack_move: [[9, 16]]
  enemy_type_order: [zealot, stalker]

3s5z:
  terrain: band
  episode_limit: 150
  allies: [{at: [9, 16], units: {stalker: 3, zealot: 5}}]
  enemies: [{at: [23, 16], units: {stalker: 3, zealot: 5}}]
  attack_move: [[9, 16]]
  enemy_type_order: [zealot, stalker]

3s5z_vs_3s6z:
  terrain: band
  episode_limit: 170
  allies: [{at: [9, 16], units: {stalker: 3, zealot: 5}}]
  enemies: [{at: [23, 16], units: {stalker: 3, zealot: 6}}]
  attack_move: [[9, 16]]
  enemy_type_order: [zealot, stalker]

1c3s5z:
  terrain: band
  episode_limit: 180
  allies: [{at: [9, 16], units: {colossus: 1, stalker: 3, zealot: 5}}]
  enemies: [{at: [23, 16], units: {colossus: 1, stalker: 3, zealot: 5}}]
  attack_move: [[9, 16]]

3s_vs_3z:
  terrain: open
  episode_limit: 150
  allies: [{at: [9, 16], units: {stalker: 3}}]
  enemies: [{at: [23, 16], units: {zealot: 3}}]
  attack_move: [[9, 16]]

3s_vs_4z:
  terrain: open
  episode_limit: 200
  allies: [{at: [9, 16], units: {stalker: 3}}]
  enemies: [{at: [23, 16], units: {zealot: 4}}]
  attack_move: [[9, 16]]

3s_vs_5z:
  terrain: open
  episode_limit: 250
  allies: [{at: [9, 16], units: {stalker: 3}}]
  enemies: [{at: [23, 16], units: {zealot: 5}}]
  attack_move: [[9, 16]]

2m_vs_1z:
  terrain: octagon
  episode_limit: 150
  allies: [{at: [13, 12], units: {marine: 1}}, {at: [19, 12], units: {marine: 1}}]
  enemies: [{at: [16, 19], units: {zealot: 1}}]
  attack_move: [[13, 12], [19, 12]]

bane_vs_bane:
  terrain: octagon
  episode_limit: 200
  allies: [{at: [16, 11], units: {zergling: 20}}, {at: [16, 8], units: {baneling: 4}}]
  enemies: [{at: [16, 21], units: {zergling: 20}}, {at: [16, 24], units: {baneling: 4}}]
  attack_move: [[16, 8]]

6h_vs_8z:
  terrain: arena
  episode_limit: 150
  allies: [{at: [14.60, 9.49], units: {hydralisk: 6}}]
  enemies: [{at: [14.41, 16.76], units: {zealot: 8}}]
  attack_move: [[14.60, 9.49]]

corridor:
  terrain: corridor
  episode_limit: 400
  allies: [{at: [19.04, 19.12], units: {zealot: 6}}]
  enemies: [{at: [27.91, 28.24], units: {zergling: 24}}]
  attack_move: [[4.47, 4.33]]

2c_vs_64zg:
  terrain: plateau
  episode_limit: 400
  allies: [{at: [16, 16], units: {colossus: 2}}]
  enemies: [{at: [16, 9], units: {zergling: 64}}]
  hunt: true

2s_vs_1sc:
  terrain: alcove
  episode_limit: 300
  allies: [{at: [11.12, 10.34], units: {stalker: 1}}, {at: [16.98, 10.37], units: {stalker: 1}}]
  enemies: [{at: [13.92, 20.04], units: {spine_crawler: 1}}]

so_many_baneling:
  terrain: valley
  episode_limit: 100
  allies: [{at: [11.47, 12.02], units: {zealot: 7}}]
  enemies: [{at: [27.91, 28.24], units: {baneling: 32}}]
  attack_move: [[4.47, 4.33]]
