"""The child process that masks and spools a worker's records, so that neither delays traffic."""
