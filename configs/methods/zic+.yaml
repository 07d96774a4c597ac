smoke: {width: 8, blocks: 1, demosaiced_skip: true, bias_free: true, varied: 0}
quick: {width: 32, blocks: 4, demosaiced_skip: true, bias_free: true, varied: 0}
paper: {demosaiced_skip: true, bias_free: true, varied: 0}
