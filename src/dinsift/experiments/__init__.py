"""A recipe trains, sweeps and tests systems, and every stage is cached."""
