"""A client of Bazel's Remote Execution API.

gRPC's threads do not survive a fork, and rbuild forks servers and workers. Only the `helper` process therefore imports
grpc. The rest of rbuild imports `endpoint`, `requests` and `client`.
"""
