"""Which tensors come from a network's weights alone, and so how many parameters it has once they are folded."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

Origins = frozenset[int]  # The identities of the parameters that a constant was computed from.


class Weights:
    """A constant is a parameter, a buffer, or what is computed from those and from no picture."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._constants: WeakKeyDictionary[torch.UntypedStorage, Origins] = WeakKeyDictionary()
        self._parameters: dict[int, Tensor] = {}
        self._read: set[int] = set()
        # The size of each constant that has met the picture, by its origins and its shape.
        self._applied: dict[Origins, dict[torch.Size, int]] = defaultdict(dict)
        for module in model.modules():
            attributes = [value for value in vars(module).values() if isinstance(value, Tensor)]
            self._mark([*module.buffers(recurse=False), *attributes], frozenset())
        for parameter in model.parameters():
            self._parameters[id(parameter)] = parameter
            self._mark([parameter], frozenset([id(parameter)]))
        self._total = sum(parameter.numel() for parameter in self._parameters.values())

    def origins(self, tensor: Tensor) -> Origins | None:
        """Returns None for a tensor that may depend on the picture."""
        if isinstance(tensor, nn.Parameter):
            self._parameters[id(tensor)] = tensor
            return frozenset([id(tensor)])
        return self._constants.get(tensor.untyped_storage())

    def follow(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], is_random: bool) -> bool:
        """Notes one operation, and returns whether it only prepares weights, as folding does."""
        found = [self.origins(tensor) for tensor in inputs]
        together: Origins = frozenset().union(*filter(None, found))
        self._read |= together
        # A layer that is run on a grid of coordinates sees no pixel, but its result outgrows the network.
        outgrows = bool(together) and any(tensor.numel() > self._total > 0 for tensor in outputs)
        if None not in found and not is_random and not outgrows:
            self._mark(outputs, together)
            return bool(together)
        for tensor, origins in zip(inputs, found, strict=True):
            if origins:
                stored = tensor.untyped_storage().nbytes() // tensor.element_size()
                self._applied[origins][tensor.shape] = tensor.numel() if isinstance(tensor, nn.Parameter) else stored
        for tensor in outputs:
            self._constants.pop(tensor.untyped_storage(), None)
        return False

    def _mark(self, tensors: Iterable[Tensor], origins: Origins) -> None:
        for tensor in tensors:
            if tensor.layout == torch.strided:
                self._constants[tensor.untyped_storage()] = origins

    def parameters(self, with_alternatives: bool) -> int:
        """A folded weight counts in place of its branches, and a table that is spread out counts as itself."""
        whole, folded = self._alternatives() if with_alternatives else set[int](), 0
        for origins, sizes in self._applied.items():
            if len(origins) > 1 and sum(sizes.values()) < self._size(origins):
                folded += sum(sizes.values())
            else:
                whole |= origins
        return folded + self._size(whole)

    def _size(self, identities: Iterable[int]) -> int:
        return sum(self._parameters[identity].numel() for identity in identities)

    def _alternatives(self) -> set[int]:
        """Returns the parameters of the idle members of a list of layers, such as experts, of which others ran."""
        idle: set[int] = set()
        for network in self._model.modules():
            # A Zoomer's own parts are no alternatives to each other.
            if isinstance(network, nn.ModuleList | nn.ModuleDict) and network is not getattr(
                self._model, "parts", None
            ):
                members = [
                    {id(each) for each in member.parameters()} & self._parameters.keys()
                    for member in network.children()
                ]
                if any(member & self._read for member in members):
                    idle.update(*(member for member in members if not member & self._read))
        return idle
