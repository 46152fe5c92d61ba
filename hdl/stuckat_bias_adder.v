// Stores the biases, and adds each unit's to its sum of products. stuckat_pipeline gives the strobes.
// Latency: `acc` holds from the cycle after `add`. Python twin: stuckat.spec.networks.fixed.FixedNetwork.accumulate.
`default_nettype none

module stuckat_bias_adder #(
    parameter integer         LAYERS      = 1,
    parameter integer         LANES       = 2,   // with more than one, `add` comes a cycle after `pick`
    parameter [32*LAYERS-1:0] END_UNIT    = 2,   // per layer: the unit after its last, counted over all layers
    parameter integer         LAYER_BITS  = 1,   // width of a layer's number
    parameter integer         UNIT_BITS   = 3,   // of a unit's number
    parameter integer         ACC_BITS    = 40,  // of an accumulator
    parameter [32*LAYERS-1:0] BIAS_BITS   = 16,  // per layer: width of a bias
    parameter [32*LAYERS-1:0] ENCODING    = 0,   // per layer: as in stuckat_code
    parameter [32*LAYERS-1:0] SHIFT       = 12,  // per layer: left shift from bias to accumulator
    parameter [32*LAYERS-1:0] WRAP_BITS   = 0,   // per layer: the width at which its sum wraps; 0 if it never does
    parameter integer         WAIT_CYCLES = 0,   // from the store's answer to `align`
    parameter [32*LAYERS-1:0] CODE        = 0,   // this and the rest: as in stuckat_store
    parameter integer         SLOTS       = 2,
    parameter integer         RAW_WRITES  = 0,
    parameter integer         INSPECT     = 0,
    parameter                 FILE        = "",
    parameter                 EXTRA_FILE  = ""
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,
    input  wire                  rd_en,        // read a unit's bias
    input  wire [UNIT_BITS-1:0]  rd_unit,
    input  wire [LAYER_BITS-1:0] rd_layer,
    input  wire                  align,
    input  wire [LAYER_BITS-1:0] align_layer,
    input  wire                  pick,         // a cycle after `align`
    input  wire [ACC_BITS-1:0]   products,     // with pick: the unit's sum of them
    input  wire                  add,
    input  wire [LAYER_BITS-1:0] add_layer,
    output reg  [ACC_BITS-1:0]   acc,
    output wire [1:0]            rd_flags,     // these four: as in stuckat_store
    output wire [UNIT_BITS-1:0]  rd_data_row,
    output wire                  reply_valid,
    output wire [31:0]           reply
);
    localparam [3:0] PART_BIASES = 1;

    // Holds any bias as a signed raw integer. One that is not stored as two's complement needs a bit for its sign.
    function integer widest_raw(input integer layers);
        integer k, bits;
        begin
            widest_raw = 0;
            for (k = 0; k < layers; k = k + 1) begin
                bits = BIAS_BITS[32*k +: 32] + (ENCODING[32*k +: 32] != 0 ? 1 : 0);
                if (bits > widest_raw) widest_raw = bits;
            end
        end
    endfunction

    localparam integer RAW_BITS = widest_raw(LAYERS);

    wire [RAW_BITS-1:0] read_bias, bias;

    stuckat_store #(
        .PART(PART_BIASES), .LAYERS(LAYERS), .LANES(1), .END_ROW(END_UNIT), .LAYER_BITS(LAYER_BITS), .ROW_BITS(UNIT_BITS),
        .DATA_BITS(BIAS_BITS), .ENCODING(ENCODING), .RAW_BITS(RAW_BITS), .CODE(CODE),
        .SLOTS(SLOTS), .RAW_WRITES(RAW_WRITES), .INSPECT(INSPECT), .FILE(FILE), .EXTRA_FILE(EXTRA_FILE)
    ) bias_store (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .rd_en(rd_en), .rd_row(rd_unit), .rd_layer(rd_layer), .rd_data(read_bias), .rd_flags(rd_flags),
        .rd_data_row(rd_data_row), .reply_valid(reply_valid), .reply(reply)
    );

    stuckat_delay #(.BITS(RAW_BITS), .CYCLES(WAIT_CYCLES)) delay (.clk(clk), .early(read_bias), .late(bias));

    // Each layer shifts by a constant, which costs a multiplexer and no barrel shifter.
    // A sum that wraps may be narrower than a bias, whose top bits are then cut.
    /* verilator lint_off UNUSED */
    function [ACC_BITS-1:0] shifted(input [RAW_BITS-1:0] word, input [LAYER_BITS-1:0] its_layer);
        reg [ACC_BITS-1:0] wide;
        integer k;
        begin
            /* verilator lint_off WIDTH */
            wide    = $signed(word);
            /* verilator lint_on WIDTH */
            shifted = wide << SHIFT[31:0];
            for (k = 1; k < LAYERS; k = k + 1) if (its_layer == k[LAYER_BITS-1:0]) shifted = wide << SHIFT[32*k +: 32];
        end
    endfunction
    /* verilator lint_on UNUSED */

    function [ACC_BITS-1:0] wrapped(input [ACC_BITS-1:0] sum, input [LAYER_BITS-1:0] its_layer);
        integer k;
        begin
            wrapped = sum;
            for (k = 0; k < LAYERS; k = k + 1)
                if (WRAP_BITS[32*k +: 32] != 0 && its_layer == k[LAYER_BITS-1:0])
                    wrapped = $signed(sum << (ACC_BITS - WRAP_BITS[32*k +: 32])) >>> (ACC_BITS - WRAP_BITS[32*k +: 32]);
        end
    endfunction

    reg [ACC_BITS-1:0] aligned, picked_bias, picked_products;

    always @(posedge clk) begin
        if (align) aligned <= shifted(bias, align_layer);
        if (pick) begin
            picked_bias     <= aligned;
            picked_products <= products;
        end
        if (add) acc <= wrapped(LANES > 1 ? picked_products + picked_bias : products + aligned, add_layer);
    end
endmodule

`default_nettype wire
