# SMACv2's races, from its shipped configs (oxwhirl/smacv2, MIT licence). Types are in the order of
# their one-hot columns. A team made only of the `support` type is drawn again.
protoss:
  odds: {stalker: 0.45, zealot: 0.45, colossus: 0.1}
terran:
  odds: {marine: 0.45, marauder: 0.45, medivac: 0.1}
  support: medivac
zerg:
  odds: {zergling: 0.45, hydralisk: 0.45, baneling: 0.1}
  support: baneling
