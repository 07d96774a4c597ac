"""The networks that release 0.1.0 trained as DCSR and SelfDZSR, which are not the authors'.

They only predict. Stored weights depend on their tensors' names and on their arithmetic, so neither may change.
"""
