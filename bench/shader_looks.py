"""Compares Gnomon's pictures with llvmpipe's, and finds out why two differ.

A cause is found by experiment. llvmpipe loses its liberties one after another, and the step at which
the pictures become alike names the cause.
"""
