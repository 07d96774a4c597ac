# Published models by name. docs/models.md describes the keys.
# A figure's origin is `published` only if its source prints it. `measured` figures were made with zoombench from the
# very file, and `independent` ones with other code. Neither kind is ever shown as published.

vdsr:
  title: VDSR
  description: Twenty plain layers on the Y channel. One file, converted from the authors', serves every scale.
  method: vdsr
  licence: MIT, that of its repository
  trained_on: 291 images
  trained_on_confirmed: false
  scales:
    2:
      file: &vdsr-file
        url: https://raw.githubusercontent.com/huangzehao/caffe-vdsr/5a839232d179c10736ed94e7142068b168b61cf6/Test/VDSR_Official.mat
        sha256: f613166660840af1a2ca47e31b0337b951e7c4e094364f6135a16d81a55c323c
        size: 2490083
      figures:
        - origin: published
          source: the VDSR paper
          scores: {Set5: {psnr: 37.53}}
          known_gap: {psnr: 0.02}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 37.55, ssim: 0.9590}}
    3:
      file: *vdsr-file
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 33.66, ssim: 0.9218}}
    4:
      file: *vdsr-file
      figures:
        - origin: published
          source: the VDSR paper
          scores: {Set5: {psnr: 31.35}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 31.35, ssim: 0.8844}}

lapsrn:
  title: LapSRN
  description: A Laplacian pyramid on the Y channel.
  method: lapsrn
  licence: none stated
  trained_on: T91 + BSDS200
  scales:
    2:
      file:
        url: https://raw.githubusercontent.com/phoenix104104/LapSRN/95154bba82a3aab9bdaec8e0eedd4187babc5ed2/pretrained_models/LapSRN_x2.mat
        sha256: e368225004e2d5e49d772c5c4eb16c3f28f7fe3b68fec7a9bb91f55e25602baa
        size: 1518234
      figures:
        - origin: published
          source: the repository phoenix104104/LapSRN
          scores: {Set5: {psnr: 37.52}, Set14: {psnr: 32.99}}
          known_gap: {psnr: 0.04}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 37.48, ssim: 0.9586}}
    4:
      file:
        url: https://raw.githubusercontent.com/phoenix104104/LapSRN/95154bba82a3aab9bdaec8e0eedd4187babc5ed2/pretrained_models/LapSRN_x4.mat
        sha256: 1d845a3efdca8848968df9e216931419e3b1122373a233d612b4f599985e6367
        size: 3032853
      figures:
        - origin: published
          source: the repository phoenix104104/LapSRN
          scores: {Set5: {psnr: 31.54}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 31.53, ssim: 0.8862}, Set14: {psnr: 28.15, ssim: 0.7702}}

imdn:
  title: IMDN
  description: Information multi-distillation, at the paper's size.
  method: imdn
  licence: none stated
  trained_on: DIV2K
  scales:
    2:
      file:
        url: https://raw.githubusercontent.com/Zheng222/IMDN/8f158e6a5ac9db6e5857d9159fd4a6c4214da574/checkpoints/IMDN_x2.pth
        sha256: 740b39653592bd3f49955a21cd9e16f2d37f2c413368cc09327601b8fbe42ce1
        size: 2796052
      figures:
        - origin: published
          source: the repository Zheng222/IMDN
          scores: {Set5: {psnr: 38.00}, Set14: {psnr: 33.63}}
    3:
      file:
        url: https://raw.githubusercontent.com/Zheng222/IMDN/8f158e6a5ac9db6e5857d9159fd4a6c4214da574/checkpoints/IMDN_x3.pth
        sha256: 11b1716a19bc16e5e353e1db798d476169338e631eb170c82d765559888cb028
        size: 2830672
      figures:
        - origin: published
          source: the repository Zheng222/IMDN
          scores: {Set5: {psnr: 34.36}, Set14: {psnr: 30.32}}
    4:
      file:
        url: https://raw.githubusercontent.com/Zheng222/IMDN/8f158e6a5ac9db6e5857d9159fd4a6c4214da574/checkpoints/IMDN_x4.pth
        sha256: e660c38221147217a136debeb99eb304d62d9c0f73ac421ed66281b619719714
        size: 2879112
      figures:
        - origin: published
          source: the repository Zheng222/IMDN
          scores: {Set5: {psnr: 32.21}, Set14: {psnr: 28.58}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.21, ssim: 0.8948}, Set14: {psnr: 28.58, ssim: 0.7811}}

rlfn:
  title: RLFN
  description: The paper's network, with 52 channels.
  method: rlfn
  licence: Apache-2.0
  trained_on: DIV2K
  trained_on_confirmed: false
  scales:
    2:
      file:
        url: https://raw.githubusercontent.com/bytedance/RLFN/bccfde91bf8b2de80789ec033a029e6f2a932330/model_zoo/rlfn_x2.pth
        sha256: eafe5d5feeb122022453595c06d79160facdc157ae88deb02a44c50f5eba2d41
        size: 2145309
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 38.07, ssim: 0.9607}}
    4:
      file:
        url: https://raw.githubusercontent.com/bytedance/RLFN/bccfde91bf8b2de80789ec033a029e6f2a932330/model_zoo/rlfn_x4.pth
        sha256: 8c7edb57dfc89048bafba29d591d4c27d4099964b4a9e22df23d6dc257a637c0
        size: 2212893
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.24, ssim: 0.8953}, Set14: {psnr: 28.62, ssim: 0.7814}}

rlfn-s:
  title: RLFN-S
  description: The paper's smaller network.
  method: rlfn
  licence: Apache-2.0
  trained_on: DIV2K
  trained_on_confirmed: false
  scales:
    2:
      file:
        url: https://raw.githubusercontent.com/bytedance/RLFN/bccfde91bf8b2de80789ec033a029e6f2a932330/model_zoo/rlfn_s_x2.pth
        sha256: f5175f499f869c1b884c2552a1bcd6abd07ab352e3d8c8c9abe31b1deb60fe45
        size: 1855005
      figures:
        - origin: independent
          source: a separate implementation of the network
          scores: {Set5: {psnr: 38.05}}
    4:
      file:
        url: https://raw.githubusercontent.com/bytedance/RLFN/bccfde91bf8b2de80789ec033a029e6f2a932330/model_zoo/rlfn_s_x4.pth
        sha256: f769c5a88433786b2db0c2b24da6ca6c92a24c62344b9354a390f8a74388e89d
        size: 1919005
      figures:
        - origin: independent
          source: a separate implementation of the network
          scores: {Set5: {psnr: 32.24}}

rlfn-ntire:
  title: RLFN (NTIRE 2022)
  description: The challenge's network, with four blocks. It was NTIRE 2024's baseline.
  method: rlfn
  licence: Apache-2.0
  trained_on: DIV2K + Flickr2K
  trained_on_confirmed: false
  scales:
    4:
      file:
        url: https://raw.githubusercontent.com/bytedance/RLFN/bccfde91bf8b2de80789ec033a029e6f2a932330/model_zoo/rlfn_ntire_x4.pth
        sha256: 3c9be7b9d7a4bece9b68c83a56a1ffb38010f76413d5f215be6b4be842e18fb2
        size: 1294011
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.10, ssim: 0.8939}, Set14: {psnr: 28.60, ssim: 0.7815}}

span:
  title: SPAN (NTIRE 2024)
  description: The challenge's network, fused, with 28 channels. It is NTIRE 2026's baseline.
  method: span
  licence: MIT, that of its repository
  trained_on: DIV2K + LSDIR
  trained_on_confirmed: false
  scales:
    4:
      file:
        url: https://raw.githubusercontent.com/Amazingren/NTIRE2026_ESR/4592ce6db68b395699f13e7e2a4e3baf317ef1c6/model_zoo/team00_SPAN.pth
        sha256: 6c80f05048313289c6526e5fc9726688d7bb3dfdd6ae3c8b1e7dd09f601e5971
        size: 618658
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 31.74, ssim: 0.8897}, Set14: {psnr: 28.40, ssim: 0.7768}}

span-tiny:
  title: SPAN-tiny (NTIRE 2024)
  description: Another challenge entry, fused, with 26 channels.
  method: span
  licence: MIT, that of its repository
  scales:
    4:
      file:
        url: https://raw.githubusercontent.com/Amazingren/NTIRE2024_ESR/6404fa48dde4a4adbf241a51debdc661aef20449/model_zoo/team39_spantiny_ch26_slim.pth
        sha256: 30bf224aee5d3fb9cbc7a3bf164a294f957f65c45f5b271052947097922040a5
        size: 538017
      figures:
        - origin: independent
          source: a separate implementation of the network
          scores: {Set5: {psnr: 31.74}, Set14: {psnr: 28.34}}

span-48:
  title: SPAN
  description: The paper's network, with 48 channels. Its page has a zip, which holds the file.
  method: span
  licence: Apache-2.0
  scales:
    4:
      file:
        url: https://drive.google.com/file/d/1iYUA2TzKuxI0vzmA-UXr_nB43XgPOXUg/view
        sha256: c79e716b8eb24182c1d7fcc74fa10ae074bdb34fee7c6e67c73053ff5498c667
        size: 9004922
        by_hand: span-48-x4.pth

smfanet:
  title: SMFANet
  description: Self-modulation feature aggregation, with 36 channels.
  method: smfanet
  licence: Apache-2.0
  trained_on: DF2K
  scales:
    2:
      file:
        url: https://raw.githubusercontent.com/Zheng-MJ/SMFANet/a05e0bb554bbbb80cd27d8fd2b78d4228c657170/pretrain/SMFANet_DF2K_100w_x2SR.pth
        sha256: daea7fc72a6e4aff80163768209ea5e56fd9705db9e6323f31822f24cd03902e
        size: 803351
      figures:
        - origin: published
          source: the repository Zheng-MJ/SMFANet
          scores: {Set5: {psnr: 38.08}, Set14: {psnr: 33.65}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 38.08, ssim: 0.9607}}
    3:
      file:
        url: https://raw.githubusercontent.com/Zheng-MJ/SMFANet/a05e0bb554bbbb80cd27d8fd2b78d4228c657170/pretrain/SMFANet_DF2K_100w_x3SR.pth
        sha256: ae9953d36b4afb25211a23b02499dc029dfe64a2549c3426b29aaca14f17baa1
        size: 822807
      figures:
        - origin: published
          source: the repository Zheng-MJ/SMFANet
          scores: {Set5: {psnr: 34.42}, Set14: {psnr: 30.41}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 34.42, ssim: 0.9274}}
    4:
      file:
        url: https://raw.githubusercontent.com/Zheng-MJ/SMFANet/a05e0bb554bbbb80cd27d8fd2b78d4228c657170/pretrain/SMFANet_DF2K_100w_x4SR.pth
        sha256: 3141324e9ef6ebdd2338566b30ad034a3bf0c3c34e8030d4086ce4330c319402
        size: 850199
      figures:
        - origin: published
          source: the repository Zheng-MJ/SMFANet
          scores: {Set5: {psnr: 32.25}, Set14: {psnr: 28.71}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.25, ssim: 0.8956}, Set14: {psnr: 28.71, ssim: 0.7833}}

smfanet+:
  title: SMFANet+
  description: The paper's larger network, with 48 channels.
  method: smfanet
  licence: Apache-2.0
  trained_on: DF2K
  scales:
    4:
      file:
        url: https://raw.githubusercontent.com/Zheng-MJ/SMFANet/a05e0bb554bbbb80cd27d8fd2b78d4228c657170/pretrain/SMFANet_plus_DF2K_100w_x4SR.pth
        sha256: 28a807e1ee1f46a990458efd813654ea0ba023148a8423e49847d9b5c4f98ca3
        size: 2079269
      figures:
        - origin: published
          source: the repository Zheng-MJ/SMFANet
          scores: {Set5: {psnr: 32.51}, Set14: {psnr: 28.87}}
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.51, ssim: 0.8985}, Set14: {psnr: 28.87, ssim: 0.7872}}

dctlsa:
  title: DCTLSA
  description: A densely connected transformer with linear self-attention.
  method: spandrel
  licence: Apache-2.0, by its README
  trained_on: DIV2K
  trained_on_confirmed: false
  citation:
    authors: Kun Zeng and Hanjiang Lin and Zhiqiang Yan and Jinsheng Fang
    title: Densely Connected Transformer With Linear Self-Attention for Lightweight Image Super-Resolution
    venue: IEEE Transactions on Instrumentation and Measurement
    year: 2023
    journal: true
  scales:
    2:
      file:
        url: https://raw.githubusercontent.com/zengkun301/DCTLSA/0756bc8554e86c62f1ae4355eed0f05a8feaa2bf/pretrained/X2.pt
        sha256: df08c0b6dc0a034c63b6d425586ac3c13ed227db75bb0282b012b4220e943eb9
        size: 3707901
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 38.25, ssim: 0.9614}}
    3:
      file:
        url: https://raw.githubusercontent.com/zengkun301/DCTLSA/0756bc8554e86c62f1ae4355eed0f05a8feaa2bf/pretrained/X3.pt
        sha256: 4af9979200d385177ea5284215f144a85cebf5037014af164b1efe5a5beea86d
        size: 3737661
      figures:
        - origin: independent
          source: a separate implementation of the network
          scores: {Set5: {psnr: 34.70}}
    4:
      file:
        url: https://raw.githubusercontent.com/zengkun301/DCTLSA/0756bc8554e86c62f1ae4355eed0f05a8feaa2bf/pretrained/X4.pt
        sha256: 58d822beb3a1bf1d3e5dc91371a5686debda6bdbf246a4484805bda37cb18c06
        size: 3779389
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.52, ssim: 0.8990}}

craft:
  title: CRAFT (NTIRE 2024)
  description: A transformer with a high-frequency prior. The file is a challenge entry, not the paper's.
  method: spandrel
  licence: MIT, that of its repository
  citation:
    authors: Ao Li and Le Zhang and Yun Liu and Ce Zhu
    title: "Feature Modulation Transformer: Cross-Refinement of Global Representation via High-Frequency Prior for Image Super-Resolution"
    venue: ICCV
    year: 2023
  scales:
    4:
      file:
        url: https://raw.githubusercontent.com/Amazingren/NTIRE2024_ESR/6404fa48dde4a4adbf241a51debdc661aef20449/model_zoo/team34_craft.pth
        sha256: a3d57001df7e856be6b4e3553d77be3b038609f34db5d41b43c3e6c67756a381
        size: 3426465
      figures:
        - origin: measured
          source: zoombench on a CPU
          scores: {Set5: {psnr: 32.39, ssim: 0.8971}}

# EDSR's authors publish no digest. By PyTorch's convention the end of a file's name begins its SHA-256.

edsr:
  title: EDSR
  description: The paper's large network.
  method: edsr
  licence: MIT, that of its repository
  trained_on: DIV2K
  trained_on_confirmed: false
  scales:
    2:
      file:
        url: https://cv.snu.ac.kr/research/EDSR/models/edsr_x2-0edfb8a3.pt
        sha256: '0edfb8a3'
    3:
      file:
        url: https://cv.snu.ac.kr/research/EDSR/models/edsr_x3-ea3ef2c6.pt
        sha256: 'ea3ef2c6'
    4:
      file:
        url: https://cv.snu.ac.kr/research/EDSR/models/edsr_x4-4f62e9ef.pt
        sha256: '4f62e9ef'

edsr-baseline:
  title: EDSR-baseline
  description: The paper's small network, with 16 blocks of 64 channels.
  method: edsr
  licence: MIT, that of its repository
  trained_on: DIV2K
  trained_on_confirmed: false
  scales:
    2:
      file:
        url: https://cv.snu.ac.kr/research/EDSR/models/edsr_baseline_x2-1bc95232.pt
        sha256: '1bc95232'
    3:
      file:
        url: https://cv.snu.ac.kr/research/EDSR/models/edsr_baseline_x3-abf2a44e.pt
        sha256: 'abf2a44e'
    4:
      file:
        url: https://cv.snu.ac.kr/research/EDSR/models/edsr_baseline_x4-6b446fab.pt
        sha256: '6b446fab'
      figures:
        - origin: published
          source: the tables of Zheng-MJ/SMFANet
          scores: {Set5: {psnr: 32.09}, Set14: {psnr: 28.58}}

# The sizes, digests and licences from here on, and those of span-48, are as OpenModelDB states them.

swinir:
  title: SwinIR
  description: The paper's network for classical super-resolution.
  method: spandrel
  licence: Apache-2.0
  trained_on: DF2K
  citation: &swinir-paper
    authors: Jingyun Liang and Jiezhang Cao and Guolei Sun and Kai Zhang and Luc Van Gool and Radu Timofte
    title: "SwinIR: Image Restoration Using Swin Transformer"
    venue: ICCV Workshops
    year: 2021
  scales:
    2:
      file:
        url: https://github.com/JingyunLiang/SwinIR/releases/download/v0.0/001_classicalSR_DF2K_s64w8_SwinIR-M_x2.pth
        sha256: 2032ebf8f401dd3ce2fae5f3852117cb72101ec6ed8358faa64c2a3fa09ed4ac
        size: 67277475
    4:
      file:
        url: https://github.com/JingyunLiang/SwinIR/releases/download/v0.0/001_classicalSR_DF2K_s64w8_SwinIR-M_x4.pth
        sha256: 4e78e33f22c1aa8a773db0cf4a7381bae97c2362c717f155439ebc690cbd9215
        size: 67869037
      figures:
        - origin: published
          source: the README of XPixelGroup/HAT
          scores: {Set5: {psnr: 32.92}, Set14: {psnr: 29.09}}

swinir-light:
  title: SwinIR-light
  description: The paper's lightweight network.
  method: spandrel
  licence: Apache-2.0
  trained_on: DIV2K
  citation: *swinir-paper
  scales:
    2:
      file:
        url: https://github.com/JingyunLiang/SwinIR/releases/download/v0.0/002_lightweightSR_DIV2K_s64w8_SwinIR-S_x2.pth
        sha256: 193b229909ca89cd8b55de9c9e7fce146ae759d59dfcd78d8feb9dd1d6fa0fd7
        size: 17147989
    4:
      file:
        url: https://github.com/JingyunLiang/SwinIR/releases/download/v0.0/002_lightweightSR_DIV2K_s64w8_SwinIR-S_x4.pth
        sha256: 09fad24e32ae62722e1a055efde9921328f4137981bab0a42a4a3a806306c58e
        size: 17225941
      figures:
        - origin: published
          source: the tables of Zheng-MJ/SMFANet
          scores: {Set5: {psnr: 32.44}, Set14: {psnr: 28.77}}

swinir-real:
  title: SwinIR-GAN
  description: SwinIR for real photographs, trained adversarially on BSRGAN's degradations.
  method: spandrel
  licence: Apache-2.0
  trained_on: DIV2K + Flickr2K + OST
  trained_on_confirmed: false
  citation: *swinir-paper
  scales:
    4:
      file:
        url: https://github.com/JingyunLiang/SwinIR/releases/download/v0.0/003_realSR_BSRGAN_DFO_s64w8_SwinIR-M_x4_GAN.pth
        sha256: b9afb61e65e04eb7f8aba5095d070bbe9af28df76acd0c9405aeb33b814bcfc6
        size: 67129861

real-esrgan:
  title: Real-ESRGAN
  description: ESRGAN's generator, trained for real photographs.
  method: spandrel
  licence: BSD-3-Clause
  trained_on: DF2K + OST
  trained_on_confirmed: false
  citation: &real-esrgan-paper
    authors: Xintao Wang and Liangbin Xie and Chao Dong and Ying Shan
    title: "Real-ESRGAN: Training Real-World Blind Super-Resolution with Pure Synthetic Data"
    venue: ICCV Workshops
    year: 2021
  scales:
    2:
      file:
        url: https://github.com/xinntao/Real-ESRGAN/releases/download/v0.2.1/RealESRGAN_x2plus.pth
        sha256: 49fafd45f8fd7aa8d31ab2a22d14d91b536c34494a5cfe31eb5d89c2fa266abb
        size: 67061725
    4:
      file:
        url: https://github.com/xinntao/Real-ESRGAN/releases/download/v0.1.0/RealESRGAN_x4plus.pth
        sha256: 4fa0d38905f75ac06eb49a7951b426670021be3018265fd191d2125df9d682f1
        size: 67040989

real-esrgan-compact:
  title: Real-ESRGAN compact
  description: The authors' small network for general pictures.
  method: spandrel
  licence: BSD-3-Clause
  citation: *real-esrgan-paper
  scales:
    4:
      file:
        url: https://github.com/xinntao/Real-ESRGAN/releases/download/v0.2.5.0/realesr-general-x4v3.pth
        sha256: 8dc7edb9ac80ccdc30c3a5dca6616509367f05fbc184ad95b731f05bece96292
        size: 4885111

bsrgan:
  title: BSRGAN
  description: ESRGAN's generator, trained on shuffled degradations.
  method: spandrel
  licence: Apache-2.0
  trained_on: DIV2K + Flickr2K + WED + FFHQ
  trained_on_confirmed: false
  citation:
    authors: Kai Zhang and Jingyun Liang and Luc Van Gool and Radu Timofte
    title: Designing a Practical Degradation Model for Deep Blind Image Super-Resolution
    venue: ICCV
    year: 2021
  scales:
    2:
      file:
        url: https://github.com/cszn/KAIR/releases/download/v1.0/BSRGANx2.pth
        sha256: 614f68bcafcf123a1ea51cc75ae5741640a8b1d49dd75757ad3ad531f772c736
        size: 66894171
    4:
      file:
        url: https://github.com/cszn/KAIR/releases/download/v1.0/BSRGAN.pth
        sha256: 5d505a0766160921e0388d76e1ddf08cb114303990f9080432bf2b1c988b1c54
        size: 67046751

hat-s:
  title: HAT-S
  description: The small hybrid attention transformer.
  method: spandrel
  licence: Apache-2.0
  trained_on: DF2K
  trained_on_confirmed: false
  citation: &hat-paper
    authors: Xiangyu Chen and Xintao Wang and Jiantao Zhou and Yu Qiao and Chao Dong
    title: Activating More Pixels in Image Super-Resolution Transformer
    venue: CVPR
    year: 2023
  scales:
    4:
      file:
        url: https://drive.google.com/file/d/1YvU9PF1XqlP8TVzH7P0bg-YlfP1TKDPC/view
        sha256: a92f81bd2c0c1aaa371a6e4d6cac69e749fde2e36196885ee47a4a3667542c9a
        size: 81089561
        by_hand: hat-s-x4.pth
      figures:
        - origin: published
          source: the README of XPixelGroup/HAT
          scores: {Set5: {psnr: 32.92}, Set14: {psnr: 29.15}}

hat-l:
  title: HAT-L
  description: The large hybrid attention transformer.
  method: spandrel
  licence: Apache-2.0
  trained_on: ImageNet + DF2K
  trained_on_confirmed: false
  citation: *hat-paper
  scales:
    4:
      file:
        url: https://drive.google.com/file/d/1uefIctjoNE3Tg6GTzelesTTshVogQdUf/view
        sha256: 5992bd38522f2b8faf11ea4bd8ee08de92465bb66892166576999afc36d60043
        size: 165774123
        by_hand: hat-l-x4.pth

atd:
  title: ATD
  description: A transformer with an adaptive token dictionary.
  method: spandrel
  licence: Apache-2.0
  trained_on: DF2K
  trained_on_confirmed: false
  citation:
    authors: Leheng Zhang and Yawei Li and Xingyu Zhou and Xiaorui Zhao and Shuhang Gu
    title: "Transcending the Limit of Local Window: Advanced Super-Resolution Transformer with Adaptive Token Dictionary"
    venue: CVPR
    year: 2024
  scales:
    4:
      file:
        url: https://drive.google.com/file/d/1J9kR9OyrOxtJ5Ygbr_W116BLBwnD4VNL/view
        sha256: 092bf6aa82f0ecb9f681a7da6a8e65e2c1280ae5b44f1608f60742d88547b833
        size: 163803535
        by_hand: atd-x4.pth

omnisr:
  title: Omni-SR
  description: Attention over both space and channels. Its page has a zip, which holds the file.
  method: spandrel
  licence: Apache-2.0
  trained_on: DF2K
  citation:
    authors: Hang Wang and Xuanhong Chen and Bingbing Ni and Yutian Liu and Jinfan Liu
    title: Omni Aggregation Networks for Lightweight Image Super-Resolution
    venue: CVPR
    year: 2023
  scales:
    4:
      file:
        url: https://drive.google.com/file/d/17rJXJHBYt4Su8cMDMh-NOWMBdE6ki5em/view
        sha256: e2f4ad0e765e6f8823cd0e292e42da1503cb70d97c2cb36ebee9a3c0233d06af
        size: 3496145
        by_hand: omnisr-x4.pth
