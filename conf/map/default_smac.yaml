defaults: [8m]
