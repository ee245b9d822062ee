# python -m cd3t.train env=smac engine=builtin env.scenario=examples/ambush.yaml
terrain: octagon
episode_limit: 120
allies:
  - {at: [16, 16], units: {marine: 4, marauder: 1}}
enemies:
  - {at: [9, 22], units: {zergling: 4}}
  - {at: [23, 10], units: {zergling: 3, baneling: 1}}
hunt: true
