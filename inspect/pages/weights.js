// The model's matrices. Nearly all the time goes to multiplying them by vectors, so the dot product
// is written in WebAssembly, which can take four numbers at once. A first reading can skip this.
import { unpack, upTo } from "./arrays.js";

/** @typedef {{bits: number, scales: string, numbers: string}} PackedMatrix A row is whole numbers and one scale. */

/** A part of a WebAssembly module, after its length, which must be under 128. @param {number[]} bytes */
const sized = (...bytes) => [bytes.length, ...bytes];

// prettier-ignore
function dotProductModule() {
  const [I32, F32, V128] = [0x7f, 0x7d, 0x7b];
  const [GET, SET, TEE, CONSTANT, ADD, BELOW, END] = [0x20, 0x21, 0x22, 0x41, 0x6a, 0x49, 0x0b];
  const [LOOP, REPEAT_IF, ADD_FLOATS] = [[0x03, 0x40], [0x0d, 0], 0x92];
  // These work on four numbers. A load is followed by its offset, and LANE by which one to take.
  const [LOAD_FLOATS, LOAD_SHORTS, LANE] = [[0xfd, 0x00, 0], [0xfd, 0x03, 0], [0xfd, 0x1f]];
  const [TO_FLOATS, TIMES, PLUS] = [[0xfd, 0xfa, 1], [0xfd, 0xe6, 1], [0xfd, 0xe4, 1]];

  // dot(row, end) multiplies the int16 from address `row` by the floats from address 0 to `end`.
  const [row, end, x, first, second] = [0, 1, 2, 3, 4];
  /** @param {number} offset @param {number} total */
  const addFour = (offset, total) => [
    GET, row, LOAD_SHORTS, 2 * offset, TO_FLOATS,
    GET, x, LOAD_FLOATS, 4 * offset, TIMES,
    GET, total, PLUS, SET, total,
  ].flat();
  const code = [
    2, 1, I32, 2, V128, // Its variables, which start at zero.
    LOOP,
      addFour(0, first), addFour(4, second),
      GET, row, CONSTANT, 16, ADD, SET, row,
      GET, x, CONSTANT, 32, ADD, TEE, x, GET, end, BELOW, REPEAT_IF,
    END,
    GET, first, GET, second, PLUS, TEE, first, LANE, 0,
    ...[1, 2, 3].flatMap((lane) => [GET, first, LANE, lane, ADD_FLOATS]),
    END,
  ].flat();
  /** @param {string} text */
  const name = (text) => sized(...new TextEncoder().encode(text));
  return new WebAssembly.Module(Uint8Array.of(
    0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, // The signature and the version.
    1, ...sized(1, 0x60, 2, I32, I32, 1, F32), // The function's type.
    2, ...sized(1, ...name("page"), ...name("memory"), 2, 0, 0), // It imports the memory,
    3, ...sized(1, 0), // declares the function,
    7, ...sized(1, ...name("dot"), 0, 0), // exports it,
    10, ...sized(1, ...sized(...code)), // and defines it.
  ));
}

export class Matrix {
  /**
   * @param {Int16Array} numbers @param {Float32Array} scales
   * @param {{x: Float32Array, dot: (row: number, end: number) => number}} kernel
   */
  constructor(numbers, scales, kernel) {
    this.numbers = numbers;
    this.scales = scales;
    this.kernel = kernel;
    this.columns = numbers.length / scales.length;
  }

  /** @param {number} row @param {number} column */
  at(row, column) {
    return this.numbers[row * this.columns + column] * this.scales[row];
  }

  /** @param {number} row */
  row(row) {
    return upTo(this.columns).map((column) => this.at(row, column));
  }

  /** The dot product of x with each of the rows [begin, end). @param {number[]} x */
  times(x, begin = 0, end = this.scales.length) {
    const { numbers, scales, columns, kernel } = this;
    const [{ dot }, start] = [kernel, numbers.byteOffset];
    kernel.x.set(x);
    kernel.x.fill(0, columns, columns + 8); // It reads eight at a time, and so past the row's end.
    /** @type {number[]} */
    const result = Array(end - begin);
    for (let row = begin; row < end; row++)
      result[row - begin] = dot(start + 2 * row * columns, 4 * columns) * scales[row];
    return result;
  }
}

/** Lays them out in one memory, after room for a vector. @param {Record<string, PackedMatrix>} packed */
export function unpackMatrices(packed) {
  const all = Object.entries(packed).map(([name, { bits, scales, numbers }]) => ({
    name,
    whole: bits === 8 ? new Int8Array(unpack(numbers)) : new Int16Array(unpack(numbers)),
    scales: new Float32Array(unpack(scales)),
  }));
  const widest = Math.max(...all.map(({ whole, scales }) => whole.length / scales.length));
  let free = 4 * (widest + 8);
  const bytes = all.reduce((total, { whole }) => total + 2 * whole.length, free + 16);
  const memory = new WebAssembly.Memory({ initial: Math.ceil(bytes / 65536) });
  const { exports } = new WebAssembly.Instance(dotProductModule(), { page: { memory } });
  const dot = /** @type {(row: number, end: number) => number} */ (exports.dot);
  const kernel = { x: new Float32Array(memory.buffer, 0, widest + 8), dot };

  /** @type {Record<string, Matrix>} */
  const matrices = {};
  for (const { name, whole, scales } of all) {
    const numbers = new Int16Array(memory.buffer, free, whole.length);
    numbers.set(whole);
    free += numbers.byteLength;
    matrices[name] = new Matrix(numbers, scales, kernel);
  }
  return matrices;
}
