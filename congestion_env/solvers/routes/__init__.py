"""The routes that agents choose from."""
