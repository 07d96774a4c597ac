# Published datasets by name. docs/data.md describes the keys.

Set5:
  description: 5 test pictures, reduced by bicubic.
  licence: none stated
  citation:
    authors: Marco Bevilacqua and Aline Roumy and Christine Guillemot and Marie-Line Alberi-Morel
    title: Low-Complexity Single-Image Super-Resolution based on Nonnegative Neighbor Embedding
    venue: BMVC
    year: 2012
  protocol: classic
  files: datasets/Set5.csv
  subsets:
    - {targets: HR/*}

# SelfExSR's copies of the next three have their targets cropped to each scale, so a scale needs its own files or those
# of a scale that divides it.
Set14:
  description: 14 test pictures, reduced by bicubic.
  licence: none stated
  citation:
    authors: Roman Zeyde and Michael Elad and Matan Protter
    title: On Single Image Scale-Up Using Sparse-Representations
    venue: Curves and Surfaces
    year: 2010
  protocol: classic
  files: datasets/Set14.csv
  subsets: &by-scale
    - {targets: image_SRF_2/*, scales: [2]}
    - {targets: image_SRF_3/*, scales: [3]}
    - {targets: image_SRF_4/*, scales: [4, 8]}

BSD100:
  description: The 100 test pictures of the Berkeley Segmentation Dataset, reduced by bicubic.
  also_called: [B100, BSDS100]
  licence: none stated
  citation:
    authors: David Martin and Charless Fowlkes and Doron Tal and Jitendra Malik
    title: A Database of Human Segmented Natural Images and its Application to Evaluating Segmentation Algorithms and
      Measuring Ecological Statistics
    venue: ICCV
    year: 2001
  protocol: classic
  files: datasets/BSD100.csv
  subsets: *by-scale

# Its own x2 targets are of half the size, and it has none for x3. Papers score both scales on the full pictures.
Urban100:
  description: 100 test pictures of buildings, reduced by bicubic.
  licence: none stated
  citation:
    authors: Jia-Bin Huang and Abhishek Singh and Narendra Ahuja
    title: Single Image Super-Resolution from Transformed Self-Exemplars
    venue: CVPR
    year: 2015
  protocol: classic
  files: datasets/Urban100.csv
  subsets:
    - {targets: image_SRF_4/*, scales: [2, 3, 4, 8]}

RealSR-crops:
  description: 100 real pairs, cut from the centres of RealSR's test set, from 128 to 512 pixels.
  licence: none stated for the pictures, in an Apache-2.0 repository
  citation:
    authors: Jianrui Cai and Hui Zeng and Hongwei Yong and Zisheng Cao and Lei Zhang
    title: "Toward Real-World Single Image Super-Resolution: A New Benchmark and a New Model"
    venue: ICCV
    year: 2019
  protocol: pyiqa
  files: datasets/RealSR-crops.csv
  scales: [4]

DRealSR-crops:
  description: 93 real pairs, cut from the centres of DRealSR's test set, from 128 to 512 pixels.
  licence: none stated for the pictures, in an Apache-2.0 repository
  citation:
    authors: Pengxu Wei and Ziwei Xie and Hannan Lu and Zongyuan Zhan and Qixiang Ye and Wangmeng Zuo and Liang Lin
    title: Component Divide-and-Conquer for Real-World Image Super-Resolution
    venue: ECCV
    year: 2020
  protocol: pyiqa
  files: datasets/DRealSR-crops.csv
  scales: [4]

RealSRSet:
  description: 20 real pictures without targets, such as old photographs and frames of video.
  licence: none stated for the pictures, in an Apache-2.0 repository
  citation:
    authors: Kai Zhang and Jingyun Liang and Luc Van Gool and Radu Timofte
    title: Designing a Practical Degradation Model for Deep Blind Image Super-Resolution
    venue: ICCV
    year: 2021
  protocol: pyiqa
  files: datasets/RealSRSet.csv
  subsets:
    - {inputs: "*.png"}

# Its test targets are not public, so the field scores its validation pictures.
DIV2K:
  description: 800 training pictures, and the 100 validation pictures as the test set, with their bicubic inputs.
  licence: for academic research only; the pictures belong to their owners
  citation:
    authors: Eirikur Agustsson and Radu Timofte
    title: "NTIRE 2017 Challenge on Single Image Super-Resolution: Dataset and Study"
    venue: CVPR Workshops
    year: 2017
  files: datasets/DIV2K.csv
  bicubic: true
  subsets:
    - {inputs: DIV2K_train_LR_bicubic_X2.zip, targets: DIV2K_train_HR.zip, scales: [2], split: train}
    - {inputs: DIV2K_train_LR_bicubic_X3.zip, targets: DIV2K_train_HR.zip, scales: [3], split: train}
    - {inputs: DIV2K_train_LR_bicubic_X4.zip, targets: DIV2K_train_HR.zip, scales: [4], split: train}
    - {inputs: DIV2K_valid_LR_bicubic_X2.zip, targets: DIV2K_valid_HR.zip, scales: [2]}
    - {inputs: DIV2K_valid_LR_bicubic_X3.zip, targets: DIV2K_valid_HR.zip, scales: [3]}
    - {inputs: DIV2K_valid_LR_bicubic_X4.zip, targets: DIV2K_valid_HR.zip, scales: [4]}
