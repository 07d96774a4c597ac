"""SelfDZSR (Zhang, Wang, Zhang, Chen and Zuo, ECCV 2022): trained with the tele view as its target."""
