#pragma once

namespace wscope {

/// What a checkpoint's format does and can hold. Code asks this, and never compares the format's name.
struct FormatAbilities {
    bool sortsKeys = false;            // the order in which the model listed its tensors is lost
    bool hasTextMetadata = false;      // a new value goes under "__metadata__", as text
    bool hasTypedMetadata = false;     // values are flat dotted keys, each with a stored type
    bool usesGgmlNames = false;        // "blk.0.attn_q.weight"
    bool isModelFolder = false;        // from_pretrained loads it, going by its config
    bool hasMasterWeights = false;     // it may hold float32 copies of the weights, even with no optimizer
    bool hasOneMainFile = false;       // any other files are reached only through the first
    bool pointsIntoOtherFiles = false; // its index may list only some of the tensors in those files
};

} // namespace wscope
