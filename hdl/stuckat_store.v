// The weights, or the biases, of all layers: an encoder, the memory, a saboteur, and then the decoder.
//
// A layer's words lie in the low bits of a lane; the rest are never read. Check bits that pass BITS lie
// in a second memory, which covers only the rows of the layers that have them.
// With ROW_CODE, the words have no code of their own, and each row has one.
// Latency: 3 + SLOTS cycles, and 1 more with any code. It takes a read in every cycle.
// Python twin: stuckat.spec.registers.FixedRegisters.
`default_nettype none

module stuckat_store #(
    parameter [3:0]           PART        = 0,    // the commands it obeys: 0 weights, 1 biases
    parameter integer         LAYERS      = 1,
    parameter [32*LAYERS-1:0] LAYER_BITS  = 16,   // per layer: the width of a word, from 1
    parameter [32*LAYERS-1:0] ENCODING    = 0,    // per layer: as in stuckat_code
    parameter [32*LAYERS-1:0] CODE        = 0,    // per layer, signed: as in stuckat_code
    parameter [32*LAYERS-1:0] END_ROW     = 256,  // per layer: the row after its last
    parameter integer         BITS        = 16,   // the widest of LAYER_BITS
    parameter integer         VALUE_BITS  = BITS, // holds any layer's raw integers, signed
    parameter integer         LANES       = 1,    // words in a row
    parameter integer         ROW_BITS    = 8,    // width of a row address
    parameter integer         NUMBER_BITS = 1,    // width of a layer's number
    parameter integer         INSPECT     = 0,    // 1 to obey read commands and to give rd_data_row
    parameter integer         SLOTS       = 2,    // saboteur slots; 0 removes it
    parameter                 FILE        = "",   // $readmemh images of the two memories
    parameter                 EXTRA_FILE  = "",
    parameter integer         ROW_CODE    = 0,    // 1 for SECDED over each row; CODE must be 0
    parameter                 CHECK_FILE  = "",   // the image of its check bits
    parameter integer         LINE_SLOTS  = 0,    // of the saboteurs on the address lines and on the data lines
    parameter integer         RAW_WRITES  = 0     // 1 to obey writes that pass the encoder by
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,    // the number of this copy
    input  wire                  rd_en,
    input  wire [ROW_BITS-1:0]   rd_row,
    input  wire [NUMBER_BITS-1:0] rd_layer,
    output reg  [LANES*VALUE_BITS-1:0] rd_data,  // raw integers
    output reg  [1:0]            rd_flags,    // {uncorrectable, corrected}, in any lane
    output wire [ROW_BITS-1:0]   rd_data_row, // where they came from
    output wire                  reply_valid, // to a read command, with the latency of any read
    output wire [VALUE_BITS-1:0] reply        // a raw integer; of a +-1 word, its bit
);
    // ---- The geometry ----

    // Layer k's code. No more bits can be triplicated than a word has, and words that are always zero need none.
    function integer code_of(input integer k);
        integer width;
        begin
            width   = LAYER_BITS[32*k +: 32];
            code_of = CODE[32*k +: 32];
            if (code_of > width) code_of = width;
            if (ENCODING[32*k +: 32] == 3) code_of = 0;
        end
    endfunction

    function integer stored_bits(input integer k);
        begin
            stored_bits = LAYER_BITS[32*k +: 32];
            if (code_of(k) < 0) stored_bits = stored_bits + $clog2(stored_bits + $clog2(stored_bits + 1) + 1) + 1;
            else stored_bits = stored_bits + 2 * code_of(k);
        end
    endfunction

    function integer widest_stored(input integer layers);
        integer k;
        begin
            widest_stored = BITS;
            for (k = 0; k < layers; k = k + 1) if (stored_bits(k) > widest_stored) widest_stored = stored_bits(k);
        end
    endfunction

    // The first row of the first layer whose words pass BITS.
    function integer first_wide_row(input integer layers);
        integer k;
        begin
            first_wide_row = 0;
            for (k = layers - 1; k > 0; k = k - 1) if (stored_bits(k) > BITS) first_wide_row = END_ROW[32*(k-1) +: 32];
            if (stored_bits(0) > BITS) first_wide_row = 0;
        end
    endfunction

    // The row after the last such layer.
    function integer end_wide_row(input integer layers);
        integer k;
        begin
            end_wide_row = 0;
            for (k = 0; k < layers; k = k + 1) if (stored_bits(k) > BITS) end_wide_row = END_ROW[32*k +: 32];
        end
    endfunction

    // Layers of one width, encoding and code share the first one's encoder and decoder.
    function integer first_like(input integer k);
        integer other;
        begin
            first_like = k;
            for (other = k - 1; other >= 0; other = other - 1)
                if (LAYER_BITS[32*other +: 32] == LAYER_BITS[32*k +: 32] && CODE[32*other +: 32] == CODE[32*k +: 32]
                    && ENCODING[32*other +: 32] == ENCODING[32*k +: 32])
                    first_like = other;
        end
    endfunction

    localparam integer WORD = widest_stored(LAYERS), EXTRA = WORD - BITS, DEPTH = END_ROW[32*LAYERS-1-:32];
    localparam [31:0] EXTRA_FIRST = first_wide_row(LAYERS), EXTRA_DEPTH = end_wide_row(LAYERS) - EXTRA_FIRST;
    localparam [31:0] WIDEST = 32'd0 + BITS;
    localparam integer CODED = CODE != 0 || ROW_CODE == 1 ? 1 : 0, TO_DECODER = 2 + SLOTS, LATENCY = TO_DECODER + CODED + 1;
    localparam integer CHECK_BITS = $clog2(LANES * BITS + $clog2(LANES * BITS + 1) + 1) + 1;
    localparam [3:0] CHECKS = 3, DATA_LINES = 7, ADDRESS_LINES = 8, RAW = 4'd14 + PART;

    // ---- The memories and the saboteur ----

    wire coded_write, raw_write, any_write, asked, arm, negate, disarm;
    wire [7:0] slot;
    wire [15:0] layer, lane;
    wire [23:0] row;
    wire [63:0] clear, data;

    stuckat_command #(.PART(PART)) fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(coded_write), .any_write(any_write),
        .read(asked), .arm(arm), .negate(negate), .disarm(disarm), .slot(slot), .layer(layer), .lane(lane), .row(row),
        .clear(clear), .data(data)
    );

    /* verilator lint_off PINCONNECTEMPTY */
    stuckat_command #(.PART(RAW)) raw_fields (
        .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(raw_write), .any_write(), .read(), .arm(),
        .negate(), .disarm(), .slot(), .layer(), .lane(), .row(), .clear(), .data()
    );
    /* verilator lint_on PINCONNECTEMPTY */

    wire is_raw     = RAW_WRITES != 0 && raw_write;
    wire write      = coded_write || is_raw;
    wire inspecting = INSPECT != 0 && asked;
    wire reading    = rd_en || inspecting;
    wire [ROW_BITS-1:0] asked_row = inspecting ? row[ROW_BITS-1:0] : rd_row;
    wire [NUMBER_BITS-1:0] read_layer = inspecting ? layer[NUMBER_BITS-1:0] : rd_layer;

    wire [WORD-1:0] to_write;
    wire [WORD-1:0] new_word = is_raw ? data[WORD-1:0] : to_write;
    wire [LANES*BITS-1:0] low;
    wire [LANES*WORD-1:0] stored, from_cells, arriving, read;
    wire [1:0] row_flags;
    wire [ROW_BITS-1:0] read_row;
    reg [ROW_BITS-1:0] stored_row;

    always @(posedge clk) if (reading) stored_row <= read_row;

    // Only a bad address line leads past the last row, where zeros are read.
    wire is_past = LINE_SLOTS != 0 && {{(32 - ROW_BITS){1'b0}}, stored_row} >= DEPTH;

    stuckat_mask_saboteur #(.PART(ADDRESS_LINES), .BITS(1), .LANES(ROW_BITS), .SLOTS(LINE_SLOTS)) address_lines (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(1'b0), .sound(asked_row), .passed(read_row)
    );

    stuckat_saboteur #(.BITS(WORD), .LANES(LANES), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS)) saboteur (
        .clk(clk), .disarm(rst || disarm), .arm(arm), .arm_slot(slot), .arm_row(row[ROW_BITS-1:0]),
        .arm_lane(lane), .arm_clear(clear[WORD-1:0]), .arm_flip(data[WORD-1:0]), .arm_negate(negate),
        .row(stored_row), .stored(is_past ? {LANES{{WORD{1'b0}}}} : stored), .read(from_cells)
    );

    stuckat_mask_saboteur #(.PART(DATA_LINES), .BITS(WORD), .LANES(LANES), .SLOTS(LINE_SLOTS)) data_lines (
        .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
        .row(1'b0), .sound(from_cells), .passed(arriving)
    );

    genvar m;
    generate
        if (ROW_CODE != 1) begin : g_words
            stuckat_memory #(.BITS(BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .FILE(FILE)) memory (
                .clk(clk), .wr_en(write), .wr_row(row[ROW_BITS-1:0]), .wr_lane(lane), .wr_data(new_word[BITS-1:0]),
                .rd_en(reading), .rd_row(read_row), .rd_data(low)
            );

            assign read      = arriving;
            assign row_flags = 2'b00;
        end else begin : g_rows
            wire check_write;
            wire [CHECK_BITS-1:0] kept, checks, due_checks;

            /* verilator lint_off PINCONNECTEMPTY */
            stuckat_command #(.PART(CHECKS)) check_fields (
                .valid(cfg_valid), .command(cfg_command), .copy(cfg_copy), .write(check_write), .any_write(), .read(),
                .arm(), .negate(), .disarm(), .slot(), .layer(), .lane(), .row(), .clear(), .data()
            );
            /* verilator lint_on PINCONNECTEMPTY */

            stuckat_row_memory #(
                .BITS(BITS), .LANES(LANES), .DEPTH(DEPTH), .ROW_BITS(ROW_BITS), .CHECK_BITS(CHECK_BITS), .FILE(FILE),
                .CHECK_FILE(CHECK_FILE)
            ) memory (
                .clk(clk), .wr_en(write), .wr_raw(is_raw), .wr_checks_en(check_write), .wr_row(row[ROW_BITS-1:0]),
                .wr_lane(lane), .wr_data(new_word), .wr_checks(data[CHECK_BITS-1:0]),
                .rd_en(reading), .rd_row(read_row), .rd_data(low), .rd_checks(kept)
            );

            stuckat_mask_saboteur #(.PART(CHECKS), .BITS(CHECK_BITS), .ROW_BITS(ROW_BITS), .SLOTS(SLOTS)) check_cells (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .row(stored_row), .sound(is_past ? {CHECK_BITS{1'b0}} : kept), .passed(checks)
            );

            stuckat_delay #(.BITS(CHECK_BITS), .CYCLES(SLOTS + 1)) delay (.clk(clk), .early(checks), .late(due_checks));

            stuckat_row_decoder #(.WIDTH(LANES * BITS), .CHECK_BITS(CHECK_BITS)) decoder (
                .clk(clk), .data(arriving), .checks(due_checks), .mended(read), .flags(row_flags)
            );
        end

        if (EXTRA == 0) begin : g_one_memory
            assign stored = low;
        end else begin : g_two_memories
            // A row before the first wraps round, and so lies past the depth too.
            wire [ROW_BITS:0] written = {1'b0, row[ROW_BITS-1:0]} - EXTRA_FIRST[ROW_BITS:0];
            wire [ROW_BITS:0] wanted  = {1'b0, read_row} - EXTRA_FIRST[ROW_BITS:0];
            wire [LANES*EXTRA-1:0] high;

            // A bad address line can lead from a wide layer to a row that has no bits here.
            wire [ROW_BITS:0] found = {1'b0, stored_row} - EXTRA_FIRST[ROW_BITS:0];
            wire is_narrow = LINE_SLOTS != 0 && found >= EXTRA_DEPTH[ROW_BITS:0];

            stuckat_memory #(
                .BITS(EXTRA), .LANES(LANES), .DEPTH(EXTRA_DEPTH), .ROW_BITS(ROW_BITS + 1), .FILE(EXTRA_FILE)
            ) memory (
                .clk(clk), .wr_en(write && written < EXTRA_DEPTH[ROW_BITS:0]), .wr_row(written), .wr_lane(lane),
                .wr_data(new_word[WORD-1:BITS]), .rd_en(reading),
                .rd_row(wanted < EXTRA_DEPTH[ROW_BITS:0] ? wanted : {(ROW_BITS + 1){1'b0}}), .rd_data(high)
            );

            function [LANES*WORD-1:0] joined(input [LANES*EXTRA-1:0] highs, input [LANES*BITS-1:0] lows);
                integer i;
                for (i = 0; i < LANES; i = i + 1)
                    joined[i*WORD +: WORD] = {highs[i*EXTRA +: EXTRA], lows[i*BITS +: BITS]};
            endfunction

            // A process, so that a simulator sees one new row when both memories answer.
            reg [LANES*WORD-1:0] both;
            always @* both = joined(is_narrow ? {LANES{{EXTRA{1'b0}}}} : high, low);
            assign stored = both;
        end

        // ---- Each layer's code and sign extension ----

        if (LAYER_BITS == {LAYERS{WIDEST}} && CODE == 0 && ENCODING == 0) begin : g_plain
            assign to_write = data[WORD-1:0];
            always @(posedge clk) {rd_flags, rd_data} <= {row_flags, read};
            wire unused = &{1'b0, read_layer};
        end else begin : g_per_layer
            localparam LAYER_INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;
            wire [WORD-1:0] encoded_for [0:LAYERS-1];
            wire [LANES*VALUE_BITS+1:0] decoded_for [0:LAYERS-1];

            // Each read, and its layer, as they were n + 1 cycles ago.
            localparam CHOOSING = TO_DECODER + CODED;
            reg [TO_DECODER-1:0] reads;
            reg [CHOOSING*NUMBER_BITS-1:0] layers;
            wire [NUMBER_BITS-1:0] chosen = layers[(CHOOSING-1)*NUMBER_BITS +: NUMBER_BITS];
            wire [LANES*VALUE_BITS+1:0] decoded = decoded_for[LAYERS > 1 ? chosen[LAYER_INDEX-1:0] : {LAYER_INDEX{1'b0}}];

            always @(posedge clk) begin
                reads  <= {reads[TO_DECODER-2:0], reading};
                layers <= {layers[(CHOOSING-1)*NUMBER_BITS-1:0], read_layer};
                {rd_flags, rd_data} <= decoded;
                if (ROW_CODE == 1) rd_flags <= row_flags;
            end

            for (m = 0; m < LAYERS; m = m + 1) begin : g_layer
                localparam integer OWN = LAYER_BITS[32*m +: 32], STORED = stored_bits(m), LIKE = first_like(m);

                if (LIKE == m) begin : g_own
                    wire [STORED-1:0] encoded;
                    wire [LANES*VALUE_BITS-1:0] values;
                    wire corrected, uncorrectable;

                    stuckat_code #(
                        .BITS(OWN), .CODE(code_of(m)), .STORED_BITS(STORED), .LANES(LANES), .WORD_BITS(WORD),
                        .VALUE_BITS(VALUE_BITS), .ENCODING(ENCODING[32*m +: 32]), .STAGED(CODE != 0 ? 1 : 0)
                    ) code (
                        .clk(clk), .valid(reads[TO_DECODER-1]),
                        .plain(data[OWN-1:0]), .encoded(encoded), .words(read), .decoded(values),
                        .corrected(corrected), .uncorrectable(uncorrectable)
                    );

                    wire [WORD-1:0] word_in = {{(WORD - STORED){1'b0}}, encoded};
                    wire [LANES*VALUE_BITS+1:0] row_out = {uncorrectable, corrected, values};
                end
            end

            for (m = 0; m < LAYERS; m = m + 1) begin : g_choice
                localparam integer LIKE = first_like(m);
                assign encoded_for[m] = g_layer[LIKE].g_own.word_in;
                assign decoded_for[m] = g_layer[LIKE].g_own.row_out;
            end

            assign to_write = encoded_for[LAYERS > 1 ? layer[LAYER_INDEX-1:0] : {LAYER_INDEX{1'b0}}];
            wire unused = &{1'b0, chosen};
        end

        // ---- Inspection. A read command must hold its layer and lane until the reply. ----

        if (INSPECT != 0) begin : g_inspect
            reg [LATENCY-1:0] asks;
            reg [LATENCY*ROW_BITS-1:0] rows;

            always @(posedge clk) begin
                asks <= rst ? {LATENCY{1'b0}} : {asks[LATENCY-2:0], inspecting};
                rows <= {rows[(LATENCY-1)*ROW_BITS-1:0], asked_row};
            end

            localparam [VALUE_BITS-1:0] ZERO = 0, ONE = 1;
            wire [VALUE_BITS-1:0] raw = {16'd0, lane} < LANES ? rd_data[lane*VALUE_BITS +: VALUE_BITS] : ZERO;
            wire is_bipolar = ENCODING != 0 && ENCODING[32*layer +: 2] == 2'd2;

            assign rd_data_row = rows[(LATENCY-1)*ROW_BITS +: ROW_BITS];
            assign reply_valid = asks[LATENCY-1];
            assign reply       = !is_bipolar ? raw : raw == ONE ? ONE : ZERO;
        end else begin : g_closed
            assign {rd_data_row, reply_valid, reply} = 0;
        end
    endgenerate

    wire unused_fields = &{1'b0, any_write, layer, row, clear, data};
endmodule

`default_nettype wire
