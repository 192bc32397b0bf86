"""Pictures of networks, runs, sweeps and anarchy curves."""
