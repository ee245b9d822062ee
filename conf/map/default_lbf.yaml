defaults: [4p2f]
