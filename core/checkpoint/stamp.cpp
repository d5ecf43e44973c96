#include "core/checkpoint/stamp.h"

#include "core/base/digest.h"

namespace wscope {

std::string stampOf(const Checkpoint& checkpoint)
{
    Sha256 hash;
    hash.addField(checkpoint.editDigest);
    bool hasFiles = false;
    for (const CheckpointFile& file : checkpoint.files) {
        if (file.bytes) {
            const std::string stamp = file.bytes->stamp();
            if (stamp.empty()) {
                return {};
            }
            hash.addField(file.name).addField(stamp);
            hasFiles = true;
        }
    }
    for (const Tensor& tensor : checkpoint.tensors) {
        hash.addField(tensor.key).addField(nameOf(tensor.dtype())).addField(formatIndex(tensor.shape()));
    }
    return hasFiles ? hash.finish() : "";
}

} // namespace wscope
