// The weights, or the biases, of all layers: an encoder, the memory, a saboteur, and then the decoder.
//
// A layer's words lie in the low bits of a lane; the rest are never read. Check bits that do not fit the widest
// layer's data lie in a second memory, which covers only the rows of the layers that have them.
// With ROW_CODE, the words have no code of their own, and each row has one.
// Latency: 3 + SLOTS cycles, and 1 more with any code. It takes a read in every cycle.
// Python twin: stuckat.spec.store.Store.
`default_nettype none

module stuckat_store #(
    parameter [3:0]           PART       = 0,    // the commands it obeys: 0 weights, 1 biases
    parameter integer         LAYERS     = 1,
    parameter integer         LANES      = 1,    // words in a row
    parameter [32*LAYERS-1:0] END_ROW    = 256,  // per layer: the row after its last
    parameter integer         LAYER_BITS = 1,    // width of a layer's number
    parameter integer         ROW_BITS   = 8,    // of a row address
    parameter [32*LAYERS-1:0] DATA_BITS  = 16,   // per layer: the width of a word without its check bits, from 1
    parameter [32*LAYERS-1:0] ENCODING   = 0,    // per layer: as in stuckat_code
    parameter integer         RAW_BITS   = 16,   // holds any layer's words as signed raw integers
    parameter [32*LAYERS-1:0] CODE       = 0,    // per layer, signed: as in stuckat_code
    parameter integer         ROW_CODE   = 0,    // 1 for SECDED over each row; CODE must be 0
    parameter integer         SLOTS      = 2,    // of the saboteur on the cells; 0 removes it
    parameter integer         LINE_SLOTS = 0,    // of the saboteurs on the address lines and on the data lines
    parameter integer         RAW_WRITES = 0,    // 1 to obey writes that bypass the encoder
    parameter integer         INSPECT    = 0,    // 1 to obey read commands and to give rd_data_row
    parameter                 FILE       = "",   // the $readmemh image of the first memory
    parameter                 EXTRA_FILE = "",   // of the second
    parameter                 CHECK_FILE = ""    // of the rows' check bits
) (
    input  wire                      clk,
    input  wire                      rst,
    input  wire                      cfg_valid,
    input  wire [207:0]              cfg_command,
    input  wire [7:0]                cfg_copy,     // the number of this copy
    input  wire                      rd_en,
    input  wire [ROW_BITS-1:0]       rd_row,
    input  wire [LAYER_BITS-1:0]     rd_layer,
    output reg  [LANES*RAW_BITS-1:0] rd_data,      // raw integers
    output reg  [1:0]                rd_flags,     // {uncorrectable, corrected}, in any lane
    output wire [ROW_BITS-1:0]       rd_data_row,  // where they came from
    output wire                      reply_valid,  // to a read command, with the latency of any read
    output wire [31:0]               reply         // a raw integer; of a bipolar word, its bit
);
    localparam [3:0] PART_CHECKS = 3, PART_DATA_LINES = 7, PART_ADDRESS_LINES = 8, PART_RAW = 4'd14 + PART;
    localparam integer BIPOLAR = 2, ALWAYS_ZERO = 3;

    // ---- The sizes ----

    function integer secded_bits(input integer data_bits);
        secded_bits = $clog2(data_bits + $clog2(data_bits + 1) + 1) + 1;
    endfunction

    // Layer k's code. No more bits can be triplicated than a word has, and words that are always zero need none.
    function integer code_of(input integer k);
        integer width;
        begin
            width   = DATA_BITS[32*k +: 32];
            code_of = CODE[32*k +: 32];
            if (code_of > width) code_of = width;
            if (ENCODING[32*k +: 32] == ALWAYS_ZERO) code_of = 0;
        end
    endfunction

    function integer stored_bits(input integer k);
        stored_bits = DATA_BITS[32*k +: 32] + (code_of(k) < 0 ? secded_bits(DATA_BITS[32*k +: 32]) : 2 * code_of(k));
    endfunction

    function integer widest(input with_check_bits);
        integer k, bits;
        begin
            widest = 0;
            for (k = 0; k < LAYERS; k = k + 1) begin
                bits = with_check_bits ? stored_bits(k) : DATA_BITS[32*k +: 32];
                if (bits > widest) widest = bits;
            end
        end
    endfunction

    // The first row of the first layer whose stored words are wider than that.
    function integer first_wide_row(input integer bits);
        integer k;
        begin
            first_wide_row = 0;
            for (k = LAYERS - 1; k > 0; k = k - 1) if (stored_bits(k) > bits) first_wide_row = END_ROW[32*(k-1) +: 32];
            if (stored_bits(0) > bits) first_wide_row = 0;
        end
    endfunction

    // The row after the last such layer.
    function integer end_wide_row(input integer bits);
        integer k;
        begin
            end_wide_row = 0;
            for (k = 0; k < LAYERS; k = k + 1) if (stored_bits(k) > bits) end_wide_row = END_ROW[32*k +: 32];
        end
    endfunction

    function [32*LAYERS-1:0] of_each_layer(input is_code);
        integer k;
        for (k = 0; k < LAYERS; k = k + 1) of_each_layer[32*k +: 32] = is_code ? code_of(k) : stored_bits(k);
    endfunction

    localparam [32*LAYERS-1:0] CODES = of_each_layer(1'b1), STORED_BITS = of_each_layer(1'b0);

    localparam integer DEPTH       = END_ROW[32*LAYERS-1-:32];
    localparam integer LOW_BITS    = widest(1'b0);          // of a word, in the first memory
    localparam integer WORD_BITS   = widest(1'b1);
    localparam integer EXTRA_BITS  = WORD_BITS - LOW_BITS;  // in the second
    localparam [31:0]  EXTRA_FIRST = first_wide_row(LOW_BITS);
    localparam [31:0]  EXTRA_DEPTH = end_wide_row(LOW_BITS) - EXTRA_FIRST;
    localparam integer CHECK_BITS  = secded_bits(LANES * LOW_BITS);
    localparam integer STAGED      = CODE != 0 ? 1 : 0;
    localparam integer TO_DECODER  = 2 + SLOTS + ROW_CODE;     // cycles from a read to `to_decode`
    localparam integer LATENCY     = TO_DECODER + STAGED + 1;  // and to `rd_data`

    // ---- Commands ----

    wire encoded_write, raw_write, read_command, arm, negate, disarm;
    wire [7:0] slot;
    wire [15:0] layer, lane;
    wire [23:0] row;
    wire [63:0] clear, data;

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_command #(.PART(PART)) fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(encoded_write), .read(read_command),
        .arm(arm), .negate(negate), .disarm(disarm), .slot(slot), .layer(layer), .lane(lane), .row(row),
        .clear(clear), .data(data), .any_write()
    );

    stuckat_command #(.PART(PART_RAW)) raw_fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(raw_write), .any_write(), .read(), .arm(),
        .negate(), .disarm(), .slot(), .layer(), .lane(), .row(), .clear(), .data()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    wire is_raw     = RAW_WRITES != 0 && raw_write;
    wire write      = encoded_write || is_raw;
    wire inspecting = INSPECT != 0 && read_command;
    wire reading    = rd_en || inspecting;
    wire [ROW_BITS-1:0] asked_row = inspecting ? row[ROW_BITS-1:0] : rd_row;
    wire [LAYER_BITS-1:0] asked_layer = inspecting ? layer[LAYER_BITS-1:0] : rd_layer;

    wire [WORD_BITS-1:0] encoded_word;
    wire [WORD_BITS-1:0] new_word = is_raw ? data[WORD_BITS-1:0] : encoded_word;

    // ---- The memories and the saboteurs. A row goes from `stored` to `from_cells`, `from_lines` and `to_decode`. ----

    wire [LANES*LOW_BITS-1:0] low;
    wire [LANES*WORD_BITS-1:0] stored, from_cells, from_lines, to_decode;
    wire [1:0] row_flags;
    wire [ROW_BITS-1:0] read_row;
    reg [ROW_BITS-1:0] stored_row;

    always @(posedge clk) if (reading) stored_row <= read_row;

    // Only a bad address line leads past the last row, where zeros are read.
    wire is_past = LINE_SLOTS != 0 && {{(32 - ROW_BITS){1'b0}}, stored_row} >= DEPTH;

    stuckat_mask_saboteur #(.PART(PART_ADDRESS_LINES), .BITS(1), .LANES(ROW_BITS), .SLOTS(LINE_SLOTS)) address_lines (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(1'b0), .fault_free(asked_row), .faulty(read_row)
    );

    stuckat_saboteur #(.BITS(WORD_BITS), .LANES(LANES), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS)) saboteur (
        .clk(clk), .disarm(rst || disarm), .arm(arm), .arm_slot(slot), .arm_row(row[ROW_BITS-1:0]),
        .arm_lane(lane), .arm_clear(clear[WORD_BITS-1:0]), .arm_flip(data[WORD_BITS-1:0]), .arm_negate(negate),
        .row(stored_row), .fault_free(is_past ? {LANES{{WORD_BITS{1'b0}}}} : stored), .faulty(from_cells)
    );

    stuckat_mask_saboteur #(.PART(PART_DATA_LINES), .BITS(WORD_BITS), .LANES(LANES), .SLOTS(LINE_SLOTS)) data_lines (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(1'b0), .fault_free(from_cells), .faulty(from_lines)
    );

    generate
        if (ROW_CODE != 1) begin : g_words
            stuckat_memory #(.BITS(LOW_BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) memory (
                .clk(clk), .wr_en(write), .wr_row(row[ROW_BITS-1:0]), .wr_lane(lane), .wr_data(new_word[LOW_BITS-1:0]),
                .rd_en(reading), .rd_row(read_row), .rd_data(low)
            );

            assign to_decode = from_lines;
            assign row_flags = 2'b00;
        end else begin : g_rows
            wire check_write;
            wire [CHECK_BITS-1:0] stored_checks, read_checks, delayed_checks;

            /* verilator lint_off PINCONNECTEMPTY */
            stuckat_command #(.PART(PART_CHECKS)) check_fields (
                .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(check_write), .any_write(), .read(),
                .arm(), .negate(), .disarm(), .slot(), .layer(), .lane(), .row(), .clear(), .data()
            );
            /* verilator lint_on PINCONNECTEMPTY */

            stuckat_row_memory #(
                .BITS(LOW_BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .CHECK_BITS(CHECK_BITS), .FILE(FILE),
                .CHECK_FILE(CHECK_FILE)
            ) memory (
                .clk(clk), .wr_en(write), .wr_raw(is_raw), .wr_checks_en(check_write), .wr_row(row[ROW_BITS-1:0]),
                .wr_lane(lane), .wr_data(new_word), .wr_checks(data[CHECK_BITS-1:0]),
                .rd_en(reading), .rd_row(read_row), .rd_data(low), .rd_checks(stored_checks)
            );

            stuckat_mask_saboteur #(
                .PART(PART_CHECKS), .BITS(CHECK_BITS), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS)
            ) check_cells (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .row(stored_row), .fault_free(is_past ? {CHECK_BITS{1'b0}} : stored_checks), .faulty(read_checks)
            );

            stuckat_delay #(.BITS(CHECK_BITS), .CYCLES(SLOTS + 1)) delay (
                .clk(clk), .early(read_checks), .late(delayed_checks)
            );

            stuckat_row_decoder #(.WIDTH(LANES * LOW_BITS), .CHECK_BITS(CHECK_BITS)) decoder (
                .clk(clk), .data(from_lines), .checks(delayed_checks), .corrected(to_decode), .flags(row_flags)
            );
        end

        if (EXTRA_BITS == 0) begin : g_one_memory
            assign stored = low;
        end else begin : g_two_memories
            // The three rows, as this memory numbers them. One before its first wraps round, and so lies past its depth.
            wire [ROW_BITS:0] extra_write_row  = {1'b0, row[ROW_BITS-1:0]} - EXTRA_FIRST[ROW_BITS:0];
            wire [ROW_BITS:0] extra_read_row   = {1'b0, read_row} - EXTRA_FIRST[ROW_BITS:0];
            wire [ROW_BITS:0] extra_stored_row = {1'b0, stored_row} - EXTRA_FIRST[ROW_BITS:0];
            wire [LANES*EXTRA_BITS-1:0] high;

            // A bad address line can lead from a wide layer to a row that has no bits here.
            wire is_narrow = LINE_SLOTS != 0 && extra_stored_row >= EXTRA_DEPTH[ROW_BITS:0];

            stuckat_memory #(
                .BITS(EXTRA_BITS), .LANES(LANES), .DEPTH(EXTRA_DEPTH), .ROW_BITS(ROW_BITS + 1), .FILE(EXTRA_FILE)
            ) memory (
                .clk(clk), .wr_en(write && extra_write_row < EXTRA_DEPTH[ROW_BITS:0]), .wr_row(extra_write_row),
                .wr_lane(lane), .wr_data(new_word[WORD_BITS-1:LOW_BITS]), .rd_en(reading),
                .rd_row(extra_read_row < EXTRA_DEPTH[ROW_BITS:0] ? extra_read_row : {(ROW_BITS + 1){1'b0}}),
                .rd_data(high)
            );

            function [LANES*WORD_BITS-1:0] joined(input [LANES*EXTRA_BITS-1:0] highs, input [LANES*LOW_BITS-1:0] lows);
                integer i;
                for (i = 0; i < LANES; i = i + 1)
                    joined[i*WORD_BITS +: WORD_BITS] = {highs[i*EXTRA_BITS +: EXTRA_BITS], lows[i*LOW_BITS +: LOW_BITS]};
            endfunction

            // A process, so that a simulator sees one new row when both memories answer.
            reg [LANES*WORD_BITS-1:0] both;
            always @* both = joined(is_narrow ? {LANES{{EXTRA_BITS{1'b0}}}} : high, low);
            assign stored = both;
        end
    endgenerate

    // ---- Each layer's code and sign extension ----

    wire [LANES*RAW_BITS-1:0] decoded;
    wire [1:0] word_flags;

    stuckat_layer_codes #(
        .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .LANES(LANES), .DATA_BITS(DATA_BITS), .STORED_BITS(STORED_BITS),
        .ENCODING(ENCODING), .CODE(CODES), .STAGED(STAGED), .WORD_BITS(WORD_BITS), .RAW_BITS(RAW_BITS),
        .READ_CYCLES(TO_DECODER)
    ) codes (
        .clk(clk), .wr_layer(layer[LAYER_BITS-1:0]), .wr_data(data), .encoded(encoded_word),
        .rd_en(reading), .rd_layer(asked_layer), .words(to_decode), .decoded(decoded), .flags(word_flags)
    );

    always @(posedge clk) {rd_flags, rd_data} <= {ROW_CODE == 1 ? row_flags : word_flags, decoded};

    // ---- Inspection. A read command must hold its layer and lane until the reply. ----

    generate
        if (INSPECT != 0) begin : g_inspect
            reg [LATENCY-1:0] inspections;
            reg [LATENCY*ROW_BITS-1:0] rows;

            always @(posedge clk) begin
                inspections <= rst ? {LATENCY{1'b0}} : {inspections[LATENCY-2:0], inspecting};
                rows <= {rows[(LATENCY-1)*ROW_BITS-1:0], asked_row};
            end

            localparam [RAW_BITS-1:0] ZERO = 0, ONE = 1;
            wire [RAW_BITS-1:0] raw = {16'd0, lane} < LANES ? rd_data[lane*RAW_BITS +: RAW_BITS] : ZERO;
            wire is_bipolar = ENCODING != 0 && ENCODING[32*layer +: 2] == BIPOLAR[1:0];

            assign rd_data_row = rows[(LATENCY-1)*ROW_BITS +: ROW_BITS];
            assign reply_valid = inspections[LATENCY-1];
            assign reply       = is_bipolar ? {31'd0, raw == ONE} : {{(32 - RAW_BITS){raw[RAW_BITS-1]}}, raw};
        end else begin : g_no_inspection
            assign {rd_data_row, reply_valid, reply} = 0;
        end
    endgenerate

    wire unused_fields = &{1'b0, layer, row, clear, data};
endmodule

`default_nettype wire
