from yofo_runtime.portable.model import load
