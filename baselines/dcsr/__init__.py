"""DCSR (Wang, Xie, Sun, Yan and Chen, ICCV 2021): x2 with patches of the tele view, matched and then aligned."""
