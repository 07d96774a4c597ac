description: For the Slurm that scripts/one-node-slurm starts.
default: {cpus: 1, minutes: 60, jobs: 2}
