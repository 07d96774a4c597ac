"""`pack RUN` and `verify PACK`: a small, anonymous package from which a run can be measured again."""
