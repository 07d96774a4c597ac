"""Release 0.1.0's LP-KPN, whose filters see the edge repeated where the authors' see zeros."""

from torch import Tensor
from torch.nn import functional as F

from baselines import lp_kpn


class LpKpn(lp_kpn.LpKpn):
    def padded(self, x: Tensor, margin: int) -> Tensor:
        return F.pad(x, [margin] * 4, mode="replicate")
