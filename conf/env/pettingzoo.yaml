name: pettingzoo
factory: ???  # such as mpe2.simple_spread_v4.parallel_env
args: {}  # add with +env.args.KEY=VALUE
episode_limit: 1000
team_reward: sum  # or `mean`, where each agent is handed the whole team's reward
interactions: []  # the actions that are not movement
