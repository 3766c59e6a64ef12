"""The HTTP port. `make test` runs test_*.py, and `make test-monitoring` the others."""
