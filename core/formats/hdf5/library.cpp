#include "core/formats/hdf5/library.h"

#include "core/base/job.h"
#include "core/base/text.h"
#include "core/io/input_errors.h"

#include <algorithm>
#include <fmt/format.h>

#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

namespace wscope::hdf5 {
namespace {

/// What the library keeps for a file that our driver opened.
struct DriverFile {
    H5FD_t common{};
    File* file = nullptr;
    haddr_t end = 0;
};

struct DriverSettings {
    File* file;
};

DriverFile& own(H5FD_t* file)
{
    return *reinterpret_cast<DriverFile*>(file);
}

const DriverFile& own(const H5FD_t* file)
{
    return *reinterpret_cast<const DriverFile*>(file);
}

hid_t registerDriver()
{
    static H5FD_class_t driver{};
#if H5_VERSION_GE(1, 14, 0)
    driver.version = H5FD_CLASS_VERSION;
    driver.value = H5_VFD_RESERVED;
#endif
    driver.name = "weightscope";
    driver.maxaddr = INT64_MAX;
    driver.fc_degree = H5F_CLOSE_WEAK;
    driver.fapl_size = sizeof(DriverSettings);
    driver.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
        auto file = std::make_unique<DriverFile>();
        file->file = static_cast<const DriverSettings*>(H5Pget_driver_info(access))->file;
        return &file.release()->common;
    };
    driver.close = [](H5FD_t* file) -> herr_t {
        const std::unique_ptr<DriverFile> closed(&own(file));
        return 0;
    };
    driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return own(file).end; };
    driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
        own(file).end = end;
        return 0;
    };
    driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return own(file).file->bytes()->size(); };
    driver.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, std::size_t size, void* out) -> herr_t {
        return own(file).file->tryRead(offset, {static_cast<std::byte*>(out), size}) ? 0 : -1;
    };
    driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) -> herr_t { return -1; };
    return H5FDregister(&driver);
}

} // namespace

std::unique_lock<std::recursive_mutex> lockLibrary()
{
    static std::recursive_mutex mutex;
    std::unique_lock lock(mutex);
    [[maybe_unused]] static const bool isSetUp = [] {
        H5dont_atexit();
        // A file must not make us load a filter's code.
        return H5PLset_loading_state(0) >= 0;
    }();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return lock;
}

Handle::~Handle()
{
    if (m_id >= 0) {
        const auto lock = lockLibrary();
        H5Idec_ref(m_id);
    }
}

File::File(ByteSourcePtr bytes) : m_bytes(std::move(bytes))
{
    static const hid_t driver = registerDriver();
    const DriverSettings settings{this};
    const Handle access = owned(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_driver(access.id(), driver, &settings));
    m_handle = owned(H5Fopen("checkpoint", H5F_ACC_RDONLY, access.id()));
}

bool File::tryRead(std::uint64_t offset, std::span<std::byte> out) noexcept
{
    try {
        Job::current().throwIfStopped();
        m_bytes->read(offset, out);
        return true;
    } catch (...) {
        m_readFailure = std::current_exception();
        return false;
    }
}

void File::fail()
{
    if (m_readFailure) {
        std::rethrow_exception(std::exchange(m_readFailure, nullptr));
    }
    std::string cause;
    const H5E_walk2_t takeInnermost = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
        if (depth == 0 && error->desc != nullptr) {
            *static_cast<std::string*>(out) = error->desc;
        }
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, takeInnermost, &cause);
    if (cause.starts_with("truncated file")) {
        throw Error(ErrorKind::Truncated, m_bytes->name(), "the HDF5 file is truncated", "copy or download it again");
    }
    if (contains(cause, "bad version number")) {
        throw Error(ErrorKind::Unsupported, m_bytes->name(),
                    "it is damaged, or needs a later HDF5 library than this system's",
                    "save it again without libver='latest'");
    }
    throw malformed(m_bytes->name(), fmt::format("the HDF5 library cannot read it: {}", printable(cause)));
}

hid_t File::dataset(const std::string& path, std::size_t cacheBytes)
{
    constexpr std::size_t mostOpen = 2;
    const auto found = std::ranges::find(m_datasets, path, [](const auto& entry) { return entry.first; });
    if (found != m_datasets.end()) {
        m_datasets.splice(m_datasets.begin(), m_datasets, found);
    } else {
        const Handle access = owned(H5Pcreate(H5P_DATASET_ACCESS));
        checked(H5Pset_chunk_cache(access.id(), 10007, cacheBytes, 1));
        m_datasets.emplace_front(path, owned(H5Dopen2(id(), path.c_str(), access.id())));
        m_datasets.resize(std::min(m_datasets.size(), mostOpen));
    }
    return m_datasets.front().second.id();
}

} // namespace wscope::hdf5
