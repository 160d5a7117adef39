// The kernels that use CUB: the scan, and the transpose, which is a stable sort of the entries by column.
#include "device.cuh"
#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

namespace
{

struct SaturatingSum {
  __host__ __device__ int operator()(int a, int b) const
  {
    const unsigned sum = static_cast<unsigned>(a) + static_cast<unsigned>(b);
    return sum < INT_MAX ? static_cast<int>(sum) : INT_MAX;
  }
};

constexpr int SCAN_THREADS = 1024, SCAN_ITEMS = 8;

// One launch in place of three, for a short scan.
__global__ void __launch_bounds__(SCAN_THREADS) ScanInBlock(int *count, int n)
{
  using Scanner = cub::BlockScan<int, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scanner::TempStorage storage;
  const int first = static_cast<int>(threadIdx.x) * SCAN_ITEMS;
  int item[SCAN_ITEMS];
  for (int k = 0; k < SCAN_ITEMS; k++) item[k] = first + k < n - 1 ? count[first + k] : 0;
  Scanner(storage).ExclusiveScan(item, item, 0, SaturatingSum());
  for (int k = 0; k < SCAN_ITEMS; k++)
    if (first + k < n) count[first + k] = item[k];
}

// A label has the entry's row in its high half, and its position in the low half.
__global__ void LabelEntries(const Csr a, uint64_t *label)
{
  constexpr int LANES = 4;
  const int64_t i = ThreadIndex() / LANES;
  if (i >= a.rows) return;
  for (int64_t e = int64_t(a.rowptr[i]) + Lane() % LANES; e < a.rowptr[i + 1]; e += LANES)
    label[e] = static_cast<uint64_t>(i << 32 | e);
}

__global__ void GatherTranspose(const Csr a, const Csr t, const uint64_t *label)
{
  const int64_t e = ThreadIndex();
  if (e >= a.nnz) return;
  t.colidx[e] = static_cast<int>(label[e] >> 32);
  t.values[e] = a.values[label[e] & 0xFFFFFFFFU];
}

__global__ void FindRowStarts(const Csr t, const int *sorted_column, int entries)
{
  const int64_t j = ThreadIndex();
  if (j > t.rows) return;
  int low = 0, high = entries;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (sorted_column[middle] < j) low = middle + 1;
    else high = middle;
  }
  t.rowptr[j] = low;
}

} // namespace

void GpuScan(Executor *executor, int n, const void *arguments)
{
  const CurrentGpu gpu(executor);
  int *count = static_cast<const ScanArgs *>(arguments)->count;
  if (n <= SCAN_THREADS * SCAN_ITEMS) {
    ScanInBlock<<<1, SCAN_THREADS, 0, gpu->stream>>>(count, n);
    LAUNCHED(gpu, "Scan");
    return;
  }
  size_t bytes = 0;
  gpu->memory->zero(gpu, count + n - 1, sizeof(int));
  if (!CUDA(gpu, cub::DeviceScan::ExclusiveScan(nullptr, bytes, count, count, SaturatingSum(), 0, n, gpu->stream)))
    return;
  const Temporary<char> work(gpu, bytes);
  if (!gpu->failure)
    CUDA(gpu, cub::DeviceScan::ExclusiveScan(work.get(), bytes, count, count, SaturatingSum(), 0, n, gpu->stream));
}

void GpuTranspose(Executor *executor, int n, const void *arguments)
{
  const CurrentGpu gpu(executor);
  const auto &[a, t] = *static_cast<const TransposeArgs *>(arguments);
  const Temporary<int> column(gpu, n);
  const Temporary<uint64_t> label(gpu, n), other_label(gpu, n);
  if (gpu->failure) return;
  int bits = 1;
  while (bits < 31 && (t.rows - 1) >> bits) bits++;

  // t.colidx serves as the second buffer of keys until the row pointers are known.
  cub::DoubleBuffer<int> keys(column.get(), t.colidx);
  cub::DoubleBuffer<uint64_t> labels(label.get(), other_label.get());
  size_t bytes = 0;
  if (!CUDA(gpu, cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, labels, n, 0, bits, gpu->stream))) return;
  const Temporary<char> work(gpu, bytes);
  if (!CUDA(gpu, cudaMemcpyAsync(column.get(), a.colidx, n * sizeof(int), cudaMemcpyDeviceToDevice, gpu->stream)))
    return;
  LabelEntries<<<Blocks(4 * int64_t(a.rows), BLOCK), BLOCK, 0, gpu->stream>>>(a, label.get());
  if (!LAUNCHED(gpu, "LabelEntries")) return;
  if (!CUDA(gpu, cub::DeviceRadixSort::SortPairs(work.get(), bytes, keys, labels, n, 0, bits, gpu->stream))) return;
  FindRowStarts<<<Blocks(int64_t(t.rows) + 1, BLOCK), BLOCK, 0, gpu->stream>>>(t, keys.Current(), n);
  if (!LAUNCHED(gpu, "FindRowStarts")) return;
  GatherTranspose<<<Blocks(n, BLOCK), BLOCK, 0, gpu->stream>>>(a, t, labels.Current());
  LAUNCHED(gpu, "GatherTranspose");
}
