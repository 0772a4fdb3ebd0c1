bench.py:
  '''n = 1024''':
    MODE: fast
    TILE: 32
kernels/nothing.py->unused: {}
kernels/scale.py->forward:
  '':
    BLOCK: 1
  "'device = Caf\xE9 GPU\u2122'": {}
  ? '''x.info = (torch.float16, torch.Size([512, 512]), (512, 1))'', ''y.info = (torch.float16,
    torch.Size([512, 512]), (512, 1))'', "layout = ''row''"'
  : BLOCK: 128
    backend: triton
    epsilon: 1.0e-05
    label: 'on'
    mask: '010'
    spare: null
    split: true
    text: 1e-5
