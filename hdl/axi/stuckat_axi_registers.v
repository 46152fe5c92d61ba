// The AXI4-Lite registers. A command may be given at any time: it waits until no pattern is in the network, and new
// patterns wait for it. The bus never waits for a stream. Counts stop at their highest value.
//
//   00 "stuk"   04, 08 the design's digest   0c inputs   10 outputs   14 {copies, slots 12, lanes 12}
//   18 status: {alarm, last command refused, outvoted ever, uncorrectable ever, corrected ever, idle, command pending}
//   1c control: bit 0 holds new patterns back; writing bit 1 clears the counts
//   20 inferences   24 bad frames   28 outvoted outputs   2c corrected reads   30 uncorrectable reads
//      (of weights and biases; the status tells of every memory)
//   34 the last of those reads: {uncorrectable, is a bias, copy 6, row 24}   38 the last outvoted copy
//   3c the reply to a read command
//   40 to 58 a command of stuckat_mlp, lowest word first. Writing the last word gives it.
//
// SLVERR answers a command that is not legal, a write to a command word while one is pending, a write to a register
// that takes none, and any access to an unknown address.
`default_nettype none

module stuckat_axi_registers #(
    parameter [63:0]  DIGEST  = 0,  // names the design: stuckat.rtl.digest.design_digest
    parameter integer INPUTS  = 4,  // beats of a pattern going in
    parameter integer OUTPUTS = 2,  // and coming out
    parameter integer LANES   = 1,  // these three: as in stuckat_mlp
    parameter integer SLOTS   = 2,
    parameter integer COPIES  = 1
) (
    input  wire                 clk,
    input  wire                 rst,
    input  wire [7:0]           s_axil_awaddr,
    input  wire                 s_axil_awvalid,
    output reg                  s_axil_awready,
    input  wire [31:0]          s_axil_wdata,
    input  wire [3:0]           s_axil_wstrb,
    input  wire                 s_axil_wvalid,
    output wire                 s_axil_wready,
    output reg  [1:0]           s_axil_bresp,
    output reg                  s_axil_bvalid,
    input  wire                 s_axil_bready,
    input  wire [7:0]           s_axil_araddr,
    input  wire                 s_axil_arvalid,
    output wire                 s_axil_arready,
    output reg  [31:0]          s_axil_rdata,
    output reg  [1:0]           s_axil_rresp,
    output reg                  s_axil_rvalid,
    input  wire                 s_axil_rready,
    output wire                 hold,          // as in stuckat_axi_frames
    input  wire                 idle,
    input  wire                 finished,
    input  wire                 bad_frame,     // with finished: its frame ended within the pattern
    input  wire [1:0]           flags,         // with finished: its {uncorrectable, corrected}, from any memory
    input  wire                 alarm,         // of self-check
    input  wire [COPIES-1:0]    outvoted,      // in an output that is leaving
    input  wire                 is_legal,      // cfg_command, by stuckat_axi_check
    output reg                  cfg_valid,     // the rest are as in stuckat_mlp
    output wire [207:0]         cfg_command,
    input  wire [COPIES-1:0]    reply_valid,
    input  wire [32*COPIES-1:0] reply,
    input  wire [2*COPIES-1:0]  read_flags,
    input  wire [25*COPIES-1:0] read_place
);
    localparam [1:0] OKAY = 0, SLVERR = 2;
    localparam [1:0] CORRECTED = 2'b01, UNCORRECTABLE = 2'b10;
    localparam [5:0] CONTROL = 7, FIRST_WORD = 16, LAST_WORD = 22;  // of the registers, in words
    localparam integer COMMAND_BYTES = 28;  // of its seven words; cfg_command is the lowest 26
    localparam [31:0] MAGIC = 32'h6b757473;  // "stuk"
    localparam [31:0] INPUT_COUNT = INPUTS, OUTPUT_COUNT = OUTPUTS, SIZES = (COPIES << 24) + (SLOTS << 12) + LANES;
    localparam [31:0] SETTLING = SLOTS + 6;  // cycles in which any reply has come

    reg [8*COMMAND_BYTES-1:0] command;
    reg answering, checking;  // the cycle after any write, and after one that gives a command
    reg waiting;              // a legal command waits for the network to be idle
    reg hold_patterns, refused;
    reg [7:0] lost_words;     // command words whose last write came while a command was pending
    reg [8:0] settling;
    reg [31:0] inferences, bad_frames, outvotes, corrections, uncorrectables, last_error, last_outvoted, last_reply;
    reg [1:0] flagged;        // by any pattern

    wire pending = checking || waiting || settling != 0;
    assign hold        = hold_patterns || pending;
    assign cfg_command = command[207:0];

    // ---- Writes ----

    wire [5:0] write_index = s_axil_awaddr[7:2];
    wire to_control = s_axil_awready && write_index == CONTROL;
    wire is_command = s_axil_awready && write_index >= FIRST_WORD && write_index <= LAST_WORD;
    wire to_command = is_command && !pending;
    wire is_last    = is_command && write_index == LAST_WORD && s_axil_wstrb[1];  // the command's highest byte
    wire accepts    = checking && is_legal && lost_words == 8'd0;
    wire clears_counts = to_control && s_axil_wstrb[0] && s_axil_wdata[1];
    wire issues     = waiting && idle;
    integer n;

    assign s_axil_wready = s_axil_awready;

    always @(posedge clk) begin
        s_axil_awready <= !rst && s_axil_awvalid && s_axil_wvalid && !s_axil_awready && !answering && !s_axil_bvalid;
        answering      <= !rst && s_axil_awready;
        s_axil_bvalid  <= !rst && (answering || (s_axil_bvalid && !s_axil_bready));
        if (s_axil_awready) s_axil_bresp <= to_control || to_command ? OKAY : SLVERR;
        else if (checking && !accepts) s_axil_bresp <= SLVERR;

        if (rst) command <= 0;
        else if (to_command)
            for (n = 0; n < COMMAND_BYTES; n = n + 1)
                if (write_index[2:0] == n[4:2] && s_axil_wstrb[n % 4]) command[8*n +: 8] <= s_axil_wdata[8*(n%4) +: 8];

        if (rst) hold_patterns <= 1'b0;
        else if (to_control && s_axil_wstrb[0]) hold_patterns <= s_axil_wdata[0];

        // A command that lost a word to a pending one is refused whole, as it would be a mixture of the two.
        if (rst) lost_words <= 8'd0;
        else if (is_command) lost_words[write_index[2:0]] <= pending;

        if (rst) refused <= 1'b0;
        else if (checking) refused <= !accepts;
        else if (is_last && pending) refused <= 1'b1;

        checking  <= !rst && is_last && !pending;
        waiting   <= !rst && (accepts || (waiting && !issues));
        cfg_valid <= !rst && issues;
        if (rst) settling <= 9'd0;
        else if (issues) settling <= SETTLING[8:0];
        else if (settling != 0) settling <= settling - 9'd1;
    end

    // ---- Counts. Where several copies report at once, they count as one, and the lowest is named. ----

    function [31:0] incremented(input [31:0] so_far, input happened);
        incremented = happened && !(&so_far) ? so_far + 32'd1 : so_far;
    endfunction

    integer c;

    always @(posedge clk)
        if (rst || clears_counts) begin
            {inferences, bad_frames, outvotes, corrections, uncorrectables, last_error, last_outvoted, flagged} <= 0;
        end else begin
            if (finished) flagged <= flagged | flags;
            inferences     <= incremented(inferences, finished);
            bad_frames     <= incremented(bad_frames, finished && bad_frame);
            outvotes       <= incremented(outvotes, |outvoted);
            corrections    <= incremented(corrections, |(read_flags & {COPIES{CORRECTED}}));
            uncorrectables <= incremented(uncorrectables, |(read_flags & {COPIES{UNCORRECTABLE}}));
            for (c = COPIES - 1; c >= 0; c = c - 1) begin
                if (read_flags[2*c +: 2] != 2'b00)
                    last_error <= {read_flags[2*c + 1], read_place[25*c + 24], c[5:0], read_place[25*c +: 24]};
                if (outvoted[c]) last_outvoted <= c;
            end
        end

    integer r;

    always @(posedge clk)
        if (rst || issues) last_reply <= 32'd0;
        else for (r = COPIES - 1; r >= 0; r = r - 1) if (reply_valid[r]) last_reply <= reply[32*r +: 32];

    // ---- Reads ----

    wire [1:0] ever = flagged | {uncorrectables != 0, corrections != 0};
    wire [31:0] status = {25'd0, alarm, refused, outvotes != 0, ever, idle, pending};
    wire [32*23-1:0] readable = {
        command, last_reply, last_outvoted, last_error, uncorrectables, corrections, outvotes, bad_frames, inferences,
        {31'd0, hold_patterns}, status, SIZES, OUTPUT_COUNT, INPUT_COUNT, DIGEST, MAGIC
    };
    wire is_known = s_axil_araddr[7:2] <= LAST_WORD;

    assign s_axil_arready = !s_axil_rvalid;

    always @(posedge clk) begin
        s_axil_rvalid <= !rst && (s_axil_rvalid ? !s_axil_rready : s_axil_arvalid);
        if (s_axil_arvalid && s_axil_arready) begin
            s_axil_rdata <= is_known ? readable[32*s_axil_araddr[6:2] +: 32] : 32'd0;
            s_axil_rresp <= is_known ? OKAY : SLVERR;
        end
    end

    wire unused = &{1'b0, s_axil_awaddr[1:0], s_axil_araddr[1:0]};
endmodule

`default_nettype wire
