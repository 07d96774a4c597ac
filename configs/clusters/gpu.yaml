description: A cluster with GPUs. Copy it, and add your partition and account.
default: {cpus: 4, memory_gb: 16, minutes: 120, jobs: 16}
stages:
  train: {gpus: 1, cpus: 8, memory_gb: 32, minutes: 1440, jobs: 64}
  predict: {gpus: 1, minutes: 480}
  score: {gpus: 1}
