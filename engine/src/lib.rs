//! From a model to its state graph, through native code.
