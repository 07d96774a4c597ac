"""The Lightning side of a method that is one network."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

from methods.facts import PartSpec
from methods.interface import Batch, Input, Part, Zoomer, optimiser_for
from methods.losses.adversary import build_critic, judge
from methods.losses.facts import PLAIN_L1, Gan, Loss
from methods.losses.objective import Objective
from methods.network import NetworkMethod, NetworkWithLoss
from methods.retired.earlier import without_mark
from zoomkit.nets.checkpoints import State, load_network_in, load_whole, read_state
from zoomkit.nets.resample import Bicubic
from zoomkit.seeds import seeded
from zoomkit.settings import CHANNELS

SettingsT = TypeVar("SettingsT", bound=NetworkMethod)


class NetworkPart(Part, Generic[SettingsT]):
    """`network` is what inference uses. By default it maps pixels to pixels, and is trained on `chosen_loss`."""

    channels_last = True  # It is quicker, but breaks a network that calls `view` on a convolution's output.

    def __init__(self, spec: PartSpec, parents: Mapping[str, nn.Module]) -> None:
        super().__init__(spec, parents)
        self.settings = cast(SettingsT, spec.settings)  # The method's settings.
        # Bicubic enlargement of RGB by the part's scale, as for a skip connection.
        self.enlarge = Bicubic("rgb", spec.scale)
        inherited = parents.get("pretraining")
        # What `build` returned, or the network of the part `pretraining`.
        self.network = inherited.get_submodule("network") if inherited else self.build()
        if self.channels_last:
            self.network.to(memory_format=torch.channels_last)
        self._chosen = self.chosen_loss().under(spec.degradation)
        self._critic_seed = (torch.initial_seed() + 1) % 2**32
        self._objectives: dict[torch.device, Objective] = {}  # Only a training needs one, and builds it.
        self._terms: dict[str, Tensor] = {}  # Those of the latest loss.
        self._step_means: dict[str, Tensor] = {}
        if self._chosen.gan:
            self.automatic_optimization = False  # With a critic, the part steps its two optimisers itself.

    def build(self) -> nn.Module:
        """Returns the untrained network. A subclass must give it."""
        raise NotImplementedError

    def forward(self, low: Input) -> Tensor:
        """Passes the pixels to `network`. Override it if the network takes more."""
        return self.network(low.pixels)

    def predict_crops(self, low: Input) -> Tensor:
        """The prediction that the loss is given. By default it is that of `forward`."""
        return self(low)

    def chosen_loss(self) -> Loss:
        """The method's `loss` setting, or L1 if it has none."""
        return self.settings.loss if isinstance(self.settings, NetworkWithLoss) else PLAIN_L1

    def loss(self, batch: Batch) -> Tensor:
        """Returns the sum of the terms that need no critic."""
        terms = self._compare(self.predict_crops(batch.input), batch)
        self._terms = {name: term.detach() for name, term in terms.items()}
        return sum(terms.values(), batch.target.new_zeros(()))

    def _compare(self, prediction: Tensor, batch: Batch) -> dict[str, Tensor]:
        if (device := batch.target.device) not in self._objectives:
            self._objectives[device] = Objective(self._chosen, self.spec.domain_out, device)
        terms = self._objectives[device](prediction, _with_plain_target(batch))
        return {f"train/loss/{name}": term for name, term in terms.items()}

    def training_step(self, batch: Batch, index: int) -> Any:
        """One step on the chosen loss, and one of the critic's if there is a critic."""
        if self._chosen.gan:
            return self._adversarial_step(self._chosen.gan, batch, index + 1)
        loss = super().training_step(batch, index)
        if len(self._terms) > 1:
            self._log_means(self._terms, batch)
        return loss

    def _adversarial_step(self, gan: Gan, batch: Batch, step: int) -> Tensor | None:
        """The critic learns first, which frees its memory. The network's gradient is that from before it did."""
        network_learns = step > gan.warmup_steps and step % gan.interval == 0
        with torch.set_grad_enabled(network_learns):
            prediction = self.predict_crops(batch.input)
        verdict = judge(gan, self.critic, prediction, _with_plain_target(batch))
        self.descend(verdict.critic_loss, 1)
        logged = {
            "train/critic": verdict.critic_loss,
            "train/logit/real": verdict.real,
            "train/logit/fake": verdict.fake,
        }
        if verdict.term is None:
            self._let_schedule_run()
        else:
            terms = self._compare(prediction, batch) | {"train/loss/gan": verdict.term}
            logged |= terms | {"train/loss": torch.stack(list(terms.values())).sum()}
            self.descend(logged["train/loss"], 0)
        return self._log_means(logged, batch).get("train/loss")

    def _let_schedule_run(self) -> None:
        """The network's rate follows the step's number, also through the steps in which it does not learn."""
        number, count = self.piece
        if self._trainer and number == count:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*before `optimizer.step")
                cast(LRScheduler, self.trainer.lr_scheduler_configs[0].scheduler).step()

    def _log_means(self, values: Mapping[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        """Logs and returns the means over a step's pieces, which are complete with its last."""
        number, count = self.piece
        earlier = self._step_means if number > 1 else {}
        self._step_means = {name: earlier.get(name, 0) + value.detach() / count for name, value in values.items()}
        if number == count:
            self.log_dict(self._step_means, batch_size=len(batch.target))
        return self._step_means

    def setup(self, stage: str) -> None:
        """The critic exists only while the part trains, so checkpoints have it and the kept weights do not."""
        if self._chosen.gan:
            with seeded(self._critic_seed):
                self.critic = build_critic(self._chosen.gan, CHANNELS[self.spec.domain_out])

    def teardown(self, stage: str) -> None:
        """Frees the loss's networks and the critic."""
        self._objectives.clear()
        if self._chosen.gan:
            del self.critic

    def configure_optimizers(self) -> Any:
        """The network's optimiser, and the critic's if there is one."""
        if not (gan := self._chosen.gan):
            return super().configure_optimizers()
        assert self.spec.train is not None
        of_critic = self.spec.but(train=self.spec.train.but(**gan.optimiser_changes()))
        return [optimiser_for(self.network.parameters(), self.spec), optimiser_for(self.critic.parameters(), of_critic)]

    def read_weights(self, path: Path) -> State:
        """An official file's tensors, under `network`'s own names."""
        return read_state(path)

    def fit_to(self, state: State) -> None:
        """Rebuild `network`, if given weights decide its size."""

    def load_given(self, path: Path) -> None:
        """Loads a file into `network` whole, after `read_weights` and `fit_to`."""

        def load(state: State) -> None:
            self.fit_to(state)
            load_whole(self.network, state, path, f"{self.settings.shown_title()} x{self.spec.scale}")

        load_network_in(without_mark(self.read_weights(path)), load, path)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """First rebuilds `network`, if given or exported weights have other shapes."""
        state_dict, prefix = without_mark(state_dict), "network."
        given = {name.removeprefix(prefix): tensor for name, tensor in state_dict.items() if name.startswith(prefix)}
        # A network that already fits is kept, since a training that resumes has its hooks on that one.
        if (self.spec.weights or self.spec.exported) and _shapes(given) != _shapes(self.network.state_dict()):
            self.fit_to(given)
        return super().load_state_dict(state_dict, strict, assign)


def _with_plain_target(batch: Batch) -> Batch:
    """Each term of a `Loss` chooses between the plain and the sharpened target by itself."""
    return batch if batch.plain is None else replace(batch, target=batch.plain)


def _shapes(state: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in state.items()}


class NetworkZoomer(Zoomer):
    def predict(self, tile: Input, state: None) -> Tensor:
        return self.parts["network"](tile)
