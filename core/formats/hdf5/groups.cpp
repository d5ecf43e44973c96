#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/containers/allowance.h"
#include "core/formats/hdf5/hdf5.h"
#include "core/formats/hdf5/library.h"
#include "core/formats/opening/tree_path.h"

#include <algorithm>
#include <unordered_map>

namespace wscope::hdf5 {
namespace {

struct Link {
    std::string name;
    bool isHard = false;
    haddr_t address = 0;
};

class GroupReader {
public:
    GroupReader(const ByteSourcePtr& bytes, CheckpointBuilder& builder)
        : m_file(std::make_shared<File>(bytes)), m_builder(builder), m_allowance(bytes->name())
    {
    }

    void read()
    {
        const Handle root = m_file->owned(H5Gopen2(m_file->id(), "/", H5P_DEFAULT));
        H5O_info_t info{};
        m_file->checked(H5Oget_info2(root.id(), &info, H5O_INFO_BASIC));
        m_seen.try_emplace(info.addr);
        readGroup(root.id(), "", {});
    }

private:
    std::vector<Link> linksOf(hid_t group)
    {
        const H5L_iterate_t collect = [](hid_t, const char* name, const H5L_info_t* info, void* out) -> herr_t {
            auto& found = *static_cast<std::vector<Link>*>(out);
            const bool isHard = info->type == H5L_TYPE_HARD;
            found.push_back({name, isHard, isHard ? info->u.address : 0});
            return found.size() > limits::tensorCount ? 1 : 0;
        };
        std::vector<Link> links;
        if (m_file->checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &links)) > 0) {
            throw pastLimit(m_file->bytes()->name(), "tensors", limits::tensorCount);
        }
        std::ranges::sort(links, naturalLess, &Link::name);
        return links;
    }

    void readAttributes(hid_t group, const TreePath& path)
    {
        const H5A_operator2_t collect = [](hid_t, const char* name, const H5A_info_t*, void* out) -> herr_t {
            static_cast<std::vector<std::string>*>(out)->emplace_back(name);
            return 0;
        };
        std::vector<std::string> names;
        m_file->checked(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
        for (const std::string& name : names) {
            const Handle attribute = m_file->owned(H5Aopen(group, name.c_str(), H5P_DEFAULT));
            if (std::optional<Value> value = scalarIn(*m_file, attribute.id())) {
                addValue(path.child(name), std::move(*value));
            }
        }
    }

    void addValue(const TreePath& path, Value value)
    {
        m_allowance.spend(path.key.size() + value.text().size() + sizeof(PlainValue));
        addValueAt(path, std::move(value), m_builder);
    }

    void readGroup(hid_t group, const std::string& inFile, const TreePath& path)
    {
        if (path.nesting.size() > limits::nestingDepth) {
            throw pastLimit(m_file->bytes()->name(), "levels of nesting", limits::nestingDepth);
        }
        readAttributes(group, path);
        for (const Link& link : linksOf(group)) {
            const TreePath child = path.child(link.name);
            m_allowance.spend(2 * child.key.size() + 256);
            // A name with a slash is a path, which could pass through a link to another file.
            if (!link.isHard || contains(link.name, "/")) {
                addValue(child, Value::foreign("a link, which is not followed"));
            } else if (const auto [seen, isNew] = m_seen.try_emplace(link.address); isNew) {
                const auto failure = failureOf([&] { readObject(group, link, inFile + "/" + link.name, child); });
                if (failure) {
                    m_builder.addLostTensor(child.key, *failure);
                }
            } else if (seen->second) {
                addTensorAt(child, seen->second, m_builder);
            }
        }
    }

    void readObject(hid_t group, const Link& link, const std::string& inFile, const TreePath& path)
    {
        const Handle object = m_file->owned(H5Oopen_by_addr(group, link.address));
        const H5I_type_t kind = H5Iget_type(object.id());
        if (kind == H5I_GROUP) {
            readGroup(object.id(), inFile, path);
        } else if (kind == H5I_DATASET) {
            readDataset(object.id(), link, inFile, path);
        }
    }

    void readDataset(hid_t dataset, const Link& link, const std::string& inFile, const TreePath& path)
    {
        const H5S_class_t extent = H5Sget_simple_extent_type(m_file->owned(H5Dget_space(dataset)).id());
        if (extent == H5S_NULL) {
            addValue(path, {});
        } else if (extent == H5S_SCALAR && H5Tget_class(m_file->owned(H5Dget_type(dataset)).id()) == H5T_STRING &&
                   liesInFile(dataset)) {
            addValue(path, scalarIn(*m_file, dataset).value_or(Value::foreign("a very long text")));
        } else {
            const SourcePtr source = datasetSource(m_file, dataset, inFile, path.key);
            m_seen[link.address] = source;
            addTensorAt(path, source, m_builder);
        }
    }

    bool liesInFile(hid_t dataset)
    {
        const Handle creation = m_file->owned(H5Dget_create_plist(dataset));
        return H5Pget_layout(creation.id()) != H5D_VIRTUAL && H5Pget_external_count(creation.id()) == 0;
    }

    FilePtr m_file;
    CheckpointBuilder& m_builder;
    Allowance m_allowance;
    std::unordered_map<haddr_t, SourcePtr> m_seen; // null for what is no tensor
};

} // namespace

void readGroups(const ByteSourcePtr& bytes, CheckpointBuilder& builder)
{
    const auto lock = lockLibrary();
    GroupReader(bytes, builder).read();
}

} // namespace wscope::hdf5
