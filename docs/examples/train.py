"""Fits a line on all ranks together, on GPUs if there are any: beoctl run python3 train.py"""

import os

import torch
import torch.distributed as dist

has_gpu: bool = torch.cuda.is_available()
device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if has_gpu else "cpu")
dist.init_process_group("nccl" if has_gpu else "gloo")
torch.manual_seed(dist.get_rank())

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(100):
    x = torch.randn(32, 1, device=device)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), 3 * x + 2).backward()
    optimizer.step()

if dist.get_rank() == 0:
    slope, offset = (it.item() for it in model.parameters())
    print(f"{dist.get_world_size()} ranks found y = {slope:.2f} x + {offset:.2f}")
dist.destroy_process_group()
