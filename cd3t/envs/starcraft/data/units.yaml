# StarCraft II 4.10 without upgrades, from Blizzard's data catalogues. Times are in game seconds
# (16 game loops), and ranges run from edge to edge. `allied` holds the values in which the
# agents' copy of a unit differs in SMAC's maps. `smac` holds the constants of SMAC's own code.

marine:
  id: 48
  life: 45
  attributes: [light, biological]
  speed: 2.25
  radius: 0.375
  weapon: {damage: 6, period: 0.8608, windup: 0.05, backswing: 0.75, range: 5, scan: 5.5, hits_air: true}
  smac: {cooldown_scale: 15, sight: 9, reach: 5}

marauder:
  id: 51
  life: 125
  armor: 1
  attributes: [armored, biological]
  speed: 2.25
  radius: 0.5625
  weapon: {damage: 10, bonus: 10, bonus_against: armored, period: 1.5, backswing: 0, range: 6, scan: 6.5,
           missile_speed: 20}
  smac: {cooldown_scale: 25, sight: 10, reach: 6}

medivac:
  id: 54
  life: 150
  armor: 1
  attributes: [armored, mechanical]
  moves_by: flying
  speed: 2.5
  acceleration: 2.25
  radius: 0.75
  weapon: {effect: heal, damage: 9, range: 4, scan: 6}  # life a second
  smac: {cooldown_scale: 200, sight: 11, reach: 4}
  allied: {speed: 2.75, acceleration: 2.3125}

zealot:
  id: 73
  life: 100
  shield: 50
  armor: 1
  attributes: [light, biological]
  speed: 2.25
  radius: 0.5
  weapon: {damage: 8, hits: 2, hit_gap: 0.28, period: 1.2, range: 0.1, scan: 5}
  smac: {cooldown_scale: 22, sight: 9, reach: 2}

stalker:
  id: 74
  life: 80
  shield: 80
  armor: 1
  attributes: [armored, mechanical]
  speed: 2.9531
  radius: 0.625
  weapon: {damage: 13, bonus: 5, bonus_against: armored, period: 1.87, windup: 0.167, range: 6, scan: 6.5,
           hits_air: true, missile_speed: 18.75}
  smac: {cooldown_scale: 35, sight: 10, reach: 6}

colossus:
  id: 4
  life: 200
  shield: 150
  armor: 1
  attributes: [armored, mechanical, massive]
  moves_by: striding
  speed: 2.25
  radius: 1
  weapon: {effect: beams, damage: 10, hits: 2, bonus: 5, bonus_against: light, period: 1.5, windup: 0.0832,
           range: 7, scan: 7.5, slack: 0}
  smac: {cooldown_scale: 24, sight: 10, reach: 7}

zergling:
  id: 105
  life: 35
  regeneration: 0.2734
  attributes: [light, biological]
  speed: 2.9531
  radius: 0.375
  weapon: {damage: 5, period: 0.696, windup: 0.167, range: 0.1, scan: 5}
  smac: {cooldown_scale: 11, sight: 8, reach: 2}

hydralisk:
  id: 107
  life: 90
  regeneration: 0.2734
  attributes: [light, biological]
  speed: 2.25
  radius: 0.625
  weapon: {damage: 12, period: 0.825, windup: 0.208, range: 5, scan: 5.5, hits_air: true, missile_speed: 40,
           melee_range: 0.5, melee_period: 0.75, melee_windup: 0.3}
  smac: {cooldown_scale: 10, sight: 9, reach: 5}
  allied: {life: 80}

baneling:
  id: 9
  life: 30
  regeneration: 0.2734
  attributes: [biological]
  speed: 2.5
  radius: 0.375
  weapon: {effect: blast, damage: 20, bonus: 15, bonus_against: light, range: 0.25, scan: 5}
  smac: {cooldown_scale: 1, sight: 8, reach: 2}

spine_crawler:
  id: 98
  life: 300
  regeneration: 0.2734
  armor: 2
  attributes: [armored, biological, structure]
  speed: 0
  turn_rate: 360
  radius: 0.875
  # Its missile accelerates; 20 stands in for the mean speed.
  weapon: {damage: 25, bonus: 5, bonus_against: armored, period: 1.85, windup: 0.3332, range: 7, scan: 7,
           slack: 0, missile_speed: 20}
  smac: {cooldown_scale: 30, sight: 11, reach: 7}
