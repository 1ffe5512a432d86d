-- ring.c as a Torch7 script would do it: libmpi is loaded at run time, and its symbols and
-- UCX's stay out of the global scope. Run it as `th ring.lua`.
local ffi = require("ffi")

ffi.cdef([[
int MPI_Init(int*, char***);
int MPI_Finalize(void);
int MPI_Comm_rank(int, int*);
int MPI_Comm_size(int, int*);
int MPI_Get_processor_name(char*, int*);
int MPI_Sendrecv(const void*, int, int, int, int, void*, int, int, int, int, int, void*);
int MPI_Allreduce(const void*, void*, int, int, int, int);
]])
local mpi = ffi.load("libmpich.so.12")

-- Fixed by the MPICH ABI.
local WORLD, INT, SUM = 0x44000000, 0x4c000405, 0x58000003
local STATUS_IGNORE = ffi.cast("void*", 1)

local function int() return ffi.new("int[1]") end
local rank, size, token, sum = int(), int(), int(), int()
local host = ffi.new("char[128]")

mpi.MPI_Init(nil, nil)
mpi.MPI_Comm_rank(WORLD, rank)
mpi.MPI_Comm_size(WORLD, size)
mpi.MPI_Get_processor_name(host, int())
local right, left = (rank[0] + 1) % size[0], (rank[0] - 1) % size[0]
mpi.MPI_Sendrecv(rank, 1, INT, right, 0, token, 1, INT, left, 0, WORLD, STATUS_IGNORE)
mpi.MPI_Allreduce(token, sum, 1, INT, SUM, WORLD)
io.write(("rank %d of %d on %s sum %d\n"):format(rank[0], size[0], ffi.string(host), sum[0]))
mpi.MPI_Finalize()
os.exit(sum[0] == size[0] * (size[0] - 1) / 2 and 0 or 1)
