"""Options files in the manner of BasicSR's, with tiny networks, and the folders that they name."""

from pathlib import Path

import yaml
from helpers import write_pair

EDSR = """
name: EDSR_x4_300k  # a comment
model_type: SRModel
scale: 4
num_gpu: 2
manual_seed: 10
datasets:
  train: &paired
    name: Photos
    type: PairedImageDataset
    dataroot_gt: datasets/photos/HR_sub
    dataroot_lq: datasets/photos/LR_bicubic/X4_sub
    filename_tmpl: '{}'
    io_backend:
      type: disk
    gt_size: 128
    use_hflip: true
    use_rot: True
    num_worker_per_gpu: 6
    batch_size_per_gpu: 8
    dataset_enlarge_ratio: 100
    prefetch_mode: ~
  val:
    <<: *paired
    name: Few
    dataroot_gt: datasets/few/GTmod12
    dataroot_lq: datasets/few/LRbicx4
network_g:
  type: EDSR
  num_in_ch: 3
  num_out_ch: 3
  num_feat: 4
  num_block: 1
  upscale: 4
  img_range: 255.
  rgb_mean: [0.4488, 0.4371, 0.4040]
path:
  pretrain_network_g: ~
  strict_load_g: true
  resume_state: ~
train:
  ema_decay: 0.999
  optim_g:
    type: Adam
    lr: !!float 1e-4
    weight_decay: 0
    betas: [0.9, 0.99]
  scheduler:
    type: MultiStepLR
    milestones: [200000]
    gamma: 0.5
  total_iter: 300000
  warmup_iter: -1
  pixel_opt:
    type: L1Loss
    loss_weight: 1.0
    reduction: mean
val:
  val_freq: !!float 5e3
  save_img: false
  metrics:
    psnr:
      type: calculate_psnr
      crop_border: 4
      test_y_channel: false
logger:
  print_freq: 100
  save_checkpoint_freq: !!float 5e3
  use_tb_logger: true
  wandb:
    project: ~
    resume_id: ~
dist_params:
  backend: nccl
  port: 29500
"""
ABSENT = object()
_KERNELS = {
    "kernel_list": ["iso", "aniso"],
    "kernel_prob": [0.6, 0.4],
    "sinc_prob": 0.1,
    "blur_sigma": [0.2, 3],
    "betag_range": [0.5, 4],
    "betap_range": [1, 2],
    "blur_kernel_size": 21,
}
_STEPS = {
    "resize_prob": [0.2, 0.7, 0.1],
    "resize_range": [0.3, 1.5],
    "gaussian_noise_prob": 0.5,
    "noise_range": [1, 30],
    "poisson_scale_range": [0.05, 3],
    "gray_noise_prob": 0.4,
    "jpeg_range": [30, 95],
}
_SRGAN = {
    "model_type": "SRGANModel",
    "network_g": {"type": "MSRResNet", "num_feat": 4, "num_block": 1, "upscale": 4},
    "network_d": {"type": "VGGStyleDiscriminator", "num_in_ch": 3, "num_feat": 2},
    "path.pretrain_network_g": "experiments/psnr/net_g.pth",
    "train.optim_d": {"type": "Adam", "lr": 4e-4, "betas": [0.5, 0.9]},
    "train.pixel_opt.loss_weight": 0.01,
    "train.perceptual_opt": {"type": "PerceptualLoss", "layer_weights": {"conv2_2": 1}, "style_weight": 0},
    "train.gan_opt": {"type": "GANLoss", "gan_type": "vanilla", "real_label_val": 1.0, "loss_weight": 5e-3},
    "train.net_d_iters": 1,
    "train.net_d_init_iters": 0,
    "train.total_iter": 400000,
}
_RRDB = {"type": "RRDBNet", "num_in_ch": 3, "num_out_ch": 3, "num_feat": 4, "num_block": 1, "num_grow_ch": 2}
_DEGRADING = {
    **{key + suffix: value for key, value in _STEPS.items() for suffix in ("", "2")},
    **{f"datasets.train.{key}{suffix}": value for key, value in _KERNELS.items() for suffix in ("", "2")},
    "name": "real_400k_B8G4",
    "num_gpu": "auto",
    "second_blur_prob": 0.8,
    "gt_size": 64,
    "queue_size": 180,
    "network_g": _RRDB,
    "datasets.train.type": "RealESRGANDataset",
    "datasets.train.final_sinc_prob": 0.8,
    "datasets.train.dataroot_gt": "datasets/photos",
    "datasets.train.dataroot_lq": ABSENT,
    "datasets.train.meta_info": "datasets/photos/meta_info/targets.txt",
    "datasets.train.use_rot": False,
    "datasets.val": ABSENT,
    "val": ABSENT,
}
_REAL_GAN = {
    "model_type": "RealESRGANModel",
    "network_d": {"type": "UNetDiscriminatorSN", "num_in_ch": 3, "num_feat": 2, "skip_connection": True},
    "l1_gt_usm": True,
    "percep_gt_usm": True,
    "gan_gt_usm": False,
}
_SWINIR = {"type": "SwinIR", "upscale": 4, "img_size": 32, "window_size": 8, "upsampler": "pixelshuffledirect"}
MANNERS = {
    "edsr": {},
    "swinir": {
        "model_type": "SwinIRModel",
        "network_g": _SWINIR | {"depths": [2], "embed_dim": 6, "num_heads": [2]},
        "datasets.train.meta_info_file": "datasets/photos/meta_info/names.txt",
        "train.total_iter": 500000,
    },
    "srgan": _SRGAN,
    "esrgan": _SRGAN | {"model_type": "ESRGANModel", "network_g": _RRDB},
    "real-esrgan": _SRGAN | _DEGRADING | _REAL_GAN,
    "real-esrnet": _DEGRADING | {"model_type": "RealESRNetModel", "gt_usm": True},
    "paired": _SRGAN
    | _REAL_GAN
    | {
        "high_order_degradation": False,
        "datasets.train.type": "RealESRGANPairedDataset",
        "datasets.train.dataroot_gt": "datasets/photos",
        "datasets.train.dataroot_lq": "datasets/photos",
        "datasets.train.meta_info": "datasets/photos/meta_info/pairs.txt",
    },
}


def options(manner="edsr", changes=None):
    """Returns what such a file holds, after some changes by dotted keys."""
    values = yaml.safe_load(EDSR)
    for dotted, value in (*MANNERS[manner].items(), *(changes or {}).items()):
        *above, key = dotted.split(".")
        section = values
        for name in above:
            section = section[name]
        if value is ABSENT:
            del section[key]
        else:
            section[key] = yaml.safe_load(yaml.safe_dump(value))
    return values


def write_datasets():
    """The lists name three of the four training pairs."""
    photos = Path("datasets/photos")
    names = [f"000{number}_s001.png" for number in range(4)]
    for seed, name in enumerate(names):
        write_pair(photos / "LR_bicubic/X4_sub" / name, photos / "HR_sub" / name, seed, 4, size=(96, 96))
    write_pair("datasets/few/LRbicx4/bird.png", "datasets/few/GTmod12/bird.png", 9, 4, size=(96, 96))
    (photos / "meta_info").mkdir()
    lines = {"names": "{0} (96,96,3)", "targets": "HR_sub/{0}", "pairs": "HR_sub/{0}, LR_bicubic/X4_sub/{0}"}
    for file, line in lines.items():
        (photos / f"meta_info/{file}.txt").write_text("".join(line.format(name) + "\r\n" for name in names[:3]))
