#!/bin/sh
# Makes data.csv, network.json and the images in mem/: three noisy clusters, and a 4-5-3 network of 8-bit words.
set -eu
python -c "
import numpy as np
random = np.random.default_rng(0)
label = np.arange(36) % 3
x = random.uniform(-2, 2, (3, 4))[label] + random.normal(0, 0.7, (36, 4))
np.savetxt('data.csv', np.c_[x, label], '%.2f,%.2f,%.2f,%.2f,%d', header='a,b,c,d,label', comments='')"
mkdir -p build mem
stuckat train data.csv --hidden 5 --activation relu --scale none -o build/float.json
stuckat quantize build/float.json data.csv --bits 8 --format input=s8/4 --format weight=s8/5 --format bias=s8/5 \
    --format layer0.output=s8/3 --format layer1.output=s8/2 -o network.json
stuckat export network.json -o build/export
cp build/export/layer*.hex mem/
