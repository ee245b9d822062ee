name: none
of: null
