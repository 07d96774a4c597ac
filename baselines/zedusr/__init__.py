"""ZeDuSR (Xu, Yao and Xiong, CVPR 2023): a network trained on the one wide and tele pair that it enlarges."""
