"""Fake CUDA tensors: they compute on the CPU, and refuse what real ones refuse.

torch's own FakeTensor holds no numbers, so it cannot run a stage that looks at its results.
These take CUDA's autocast rules, cannot become arrays, and do not mix with the CPU's tensors.
"""

from collections import defaultdict
from graphlib import TopologicalSorter
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.checkpoint import GraphExecGroup

aten = torch.ops.aten
CARD = torch.device("cuda", 0)
COPIES = {aten.copy_, aten._to_copy}
PRODUCTS = {aten.mm, aten.addmm, aten.bmm, aten.convolution, aten.convolution_backward}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, **layout, dtype=values.dtype, device=CARD
        )
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return Card().__torch_dispatch__(operation, types, arguments, options)

    def tolist(self):
        return self.held.tolist()

    def backward(self):
        with torch.no_grad(), GraphExecGroup():  # under which a checkpoint is recomputed once
            self._walk_back()

    def _walk_back(self):
        """In place of autograd's engine, which asks the driver for its streams."""
        users, waiting = defaultdict(set), [self.grad_fn]
        while waiting:
            node = waiting.pop()
            for earlier in (earlier for earlier, _ in node.next_functions if earlier):
                waiting += [] if earlier in users else [earlier]
                users[earlier].add(node)
        gradients = defaultdict(dict, {self.grad_fn: {0: torch.ones_like(self)}})
        for node in TopologicalSorter(users).static_order():
            given = gradients.pop(node, {})
            if hasattr(node, "variable"):
                node.variable.grad = given[0].contiguous()
                continue
            found = node(*(given.get(n) for n in range(len(node._input_metadata))))
            for (earlier, n), gradient in zip(node.next_functions, tree_leaves(found), strict=True):
                if earlier and gradient is not None:
                    wanted = earlier._input_metadata[n]
                    gradient = gradient.sum_to_size(wanted.shape).to(wanted.dtype)
                    gradients[earlier][n] = gradients[earlier].get(n, 0) + gradient


class Card(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = dict(options or {})
        tensors = [t for t in tree_leaves((arguments, options)) if isinstance(t, torch.Tensor)]
        on_card = any(isinstance(tensor, OnCard) for tensor in tensors)
        if on_card and operation.overloadpacket not in COPIES:
            if operation.overloadpacket in INDEXING:  # the indices may be on the CPU
                tensors = [arguments[0], *arguments[2:3]]
            if any(not isinstance(t, OnCard) and t.ndim for t in tensors):
                raise RuntimeError(f"{operation} expected all tensors to be on the same device")
        if options.get("device"):
            on_card, options["device"] = options["device"].type == "cuda", torch.device("cpu")
        plain = tree_map_only(OnCard, lambda tensor: tensor.held, (arguments, options))
        if on_card and operation.overloadpacket in PRODUCTS:  # summed in float32, as on a card
            if len(dtypes := {tensor.dtype for tensor in tensors}) > 1:
                raise RuntimeError(f"{operation} expected one dtype, and got {dtypes}")
            plain = tree_map_only(torch.Tensor, torch.Tensor.float, plain)
        result = operation(*plain[0], **plain[1])
        if on_card and operation.overloadpacket in PRODUCTS:
            result = tree_map_only(torch.Tensor, lambda each: each.to(*dtypes), result)
        if operation.overloadpacket is aten.copy_:
            return arguments[0]
        if not on_card or result is None:
            return result
        wrapped = tree_map_only(torch.Tensor, OnCard, result)
        return return_and_correct_aliasing(operation, arguments, options, wrapped)


def install():
    """For the rest of this process's life."""
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "device_count": 1,
        "get_device_name": "a fake card",
        "current_device": 0,
        "is_current_stream_capturing": False,
        "_lazy_init": None,
        "_lazy_call": None,
        "set_device": None,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, Mock(return_value=answer))
    torch._C._ensureCUDADeviceGuardSet()
    torch._C._set_only_lift_cpu_tensors(True)  # so that torch.tensor() copies from the CPU
    torch.__future__.set_swap_module_params_on_conversion(True)  # so that they become OnCard
    for kernel in ("flash", "mem_efficient", "cudnn"):  # whose choice depends on the card
        getattr(torch.backends.cuda, f"enable_{kernel}_sdp")(False)
    Card().__enter__()
