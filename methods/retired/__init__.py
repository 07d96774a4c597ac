"""Networks that earlier releases trained under the names of today's methods. They are not the authors' networks.

They only predict. Stored weights depend on their tensors' names and on their arithmetic, so neither may change.
"""
