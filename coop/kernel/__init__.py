"""The hot loop, compiled by Numba. Nothing here allocates, prints or is public."""
