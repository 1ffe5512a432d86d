"""Adds up the ranks' numbers: beoctl run python3 sum.py"""

from mpi4py import MPI

world = MPI.COMM_WORLD
total: int = world.allreduce(world.rank)
print(f"rank {world.rank} of {world.size} on {MPI.Get_processor_name()}: the sum is {total}")
