"""How the time of `plan --from` grows with a project: `python -m benchmarks.scan`.

It exits with 1 if 1,000 files take over 2 s, or ten times as many take over twelve times as long.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import ENVSOLVE, run

RUNS = 5
HEAD = "import os\nimport numpy as np\nimport tensorflow as tf\nfrom project.part0 import file0\n"
FUNCTION = '''

def block_{n}(inputs, filters, training=False):
    """A convolution, with batch normalisation if it is wide."""
    with tf.variable_scope(os.path.join("block", "{n}")):
        outputs = tf.layers.conv2d(inputs, filters, 3, padding="same")
        if filters > {n}:
            outputs = tf.layers.batch_normalization(outputs, training=training)
    scale = np.sqrt(2.0 / filters)
    return tf.nn.relu(outputs) * scale
'''


def seconds_for(files: int) -> float:
    text = HEAD + "".join(FUNCTION.format(n=n) for n in range(10))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            path = Path(folder, f"project/part{number // 50}/file{number}.py")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return median(run(f"{ENVSOLVE} plan --from .", Path(folder)).seconds for _ in range(RUNS))


def main() -> int:
    small, large = seconds_for(1_000), seconds_for(10_000)
    print(f"1,000 files: {small:.2f} s; 10,000 files: {large:.2f} s")
    return int(small > 2 or large > 12 * small)


if __name__ == "__main__":
    sys.exit(main())
